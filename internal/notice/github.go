package notice

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/ci"
	"github.com/seatrial/seatrial/internal/spec"
)

type status struct {
	State       string `json:"state"`
	Description string `json:"description"`
	Context     string `json:"context"`
	Link        string `json:"target_url,omitempty"`
}

func postStatus(ctx context.Context, g spec.GitHub, commit ci.Commit, state, description string) error {
	token, repository := cmp.Or(g.Token, os.Getenv("GITHUB_TOKEN")), cmp.Or(g.Repository, commit.Repository)
	api, err := url.Parse(cmp.Or(g.API, os.Getenv("GITHUB_API_URL")))
	switch {
	case g.Unmet != nil:
		return g.Unmet[0]
	case err != nil || api.Host == "":
		return errors.New("give the URL of GitHub's API as notices.github.api, or in GITHUB_API_URL")
	case api.Scheme != "https" && !isLoopback(api.Hostname()):
		return fmt.Errorf("the token would travel to %s without TLS", api.Host)
	case token == "":
		return errors.New("there is no token; set GITHUB_TOKEN")
	case repository == "":
		return errors.New("the repository is not known; give notices.github.repository")
	case commit.SHA == "":
		return errors.New("the commit is not known; run in a checkout, or set GIT_COMMIT")
	}
	body, err := json.Marshal(status{state, fitDescription(description), cmp.Or(g.Context, "seatrial"), commit.Link})
	if err != nil {
		return err
	}
	for tries := 3; ; tries-- {
		again, err := post(ctx, api.JoinPath("repos", repository, "statuses", commit.SHA).String(), strings.TrimSpace(token), body)
		if !again || tries == 1 || ctx.Err() != nil {
			return err
		}
		time.Sleep(500 * time.Millisecond)
	}
}

func isLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

// fitDescription keeps to what GitHub accepts: 140 characters, and none of four bytes.
func fitDescription(text string) string {
	const longest = 140
	runes := []rune(strings.Map(func(r rune) rune { return min(r, '\uFFFD') }, text))
	if len(runes) > longest {
		runes = append(runes[:longest-1], '…')
	}
	return string(runes)
}

func post(ctx context.Context, url, token string, body []byte) (again bool, _ error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return false, err
	}
	request.Header = http.Header{
		"Authorization": {"Bearer " + token}, "Accept": {"application/vnd.github+json"}, "Content-Type": {"application/json"}, "User-Agent": {"seatrial"},
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return true, err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusCreated {
		return false, nil
	}
	var answer struct{ Message string }
	_ = json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(&answer)
	return response.StatusCode >= http.StatusInternalServerError, errors.New(strings.TrimSuffix(url+" answers "+response.Status+": "+answer.Message, ": "))
}
