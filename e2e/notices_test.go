package e2e

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"mime"
	"mime/quotedprintable"
	"net"
	"net/http"
	"net/http/httptest"
	"net/mail"
	"net/textproto"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
)

// inbox is what a server has accepted.
type inbox struct {
	mu    sync.Mutex
	items []string
}

func (b *inbox) add(item string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.items = append(b.items, item)
}

func (b *inbox) take() (items []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	items, b.items = b.items, nil
	return items
}

// gitHub serves "Create a commit status" as an Enterprise server does, under /api/v3.
func gitHub(t *testing.T) (api string, statuses *inbox) {
	statuses = &inbox{}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /api/v3/repos/acme/shop/statuses/{sha}", func(w http.ResponseWriter, r *http.Request) {
		var s struct {
			State, Description, Context string
			Link                        string `json:"target_url"`
		}
		switch err := json.NewDecoder(r.Body).Decode(&s); {
		case r.Header.Get("Authorization") != "Bearer right":
			http.Error(w, `{"message": "Bad credentials"}`, http.StatusUnauthorized)
		case err != nil || !slices.Contains([]string{"error", "failure", "pending", "success"}, s.State) || len([]rune(s.Description)) > 140:
			http.Error(w, `{"message": "Validation Failed"}`, http.StatusUnprocessableEntity)
		default:
			statuses.add(strings.TrimSpace(fmt.Sprintf("%.7s %s %s: %s %s", r.PathValue("sha"), cmp.Or(s.Context, "default"), s.State, s.Description, s.Link)))
			w.WriteHeader(http.StatusCreated)
		}
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.URL + "/api/v3", statuses
}

// smtpServer follows RFC 5321, and takes mail only after AUTH PLAIN (RFC 4954) as ci with the password right.
func smtpServer(t *testing.T) (address string, messages *inbox) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	messages = &inbox{}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			converse(textproto.NewConn(conn), messages)
		}
	}()
	return listener.Addr().String(), messages
}

func converse(conn *textproto.Conn, messages *inbox) {
	defer conn.Close()
	known, envelope := false, ""
	for reply := "220 ready"; conn.PrintfLine("%s", reply) == nil && reply != "221 bye"; {
		line, err := conn.ReadLine()
		switch verb, rest, _ := strings.Cut(line, " "); {
		case err != nil || verb == "QUIT":
			reply = "221 bye"
		case verb == "EHLO":
			reply = "250-hello\r\n250 AUTH PLAIN"
		case verb == "AUTH":
			known = rest == "PLAIN "+base64.StdEncoding.EncodeToString([]byte("\x00ci\x00right"))
			reply = map[bool]string{true: "235 welcome", false: "535 wrong password"}[known]
		case !known:
			reply = "530 authenticate first"
		case verb == "RCPT":
			envelope, reply = envelope+"Envelope-"+rest+"\r\n", "250 ok"
		case verb == "DATA":
			_ = conn.PrintfLine("354 go on")
			text, _ := conn.ReadDotBytes()
			messages.add(envelope + string(text))
			reply = "250 queued"
		default:
			reply = "250 ok"
		}
	}
}

// inCI runs seatrial with none of the variables of the CI system that runs these tests.
func inCI(dir string, env []string, args ...string) *exec.Cmd {
	cmd := seatrial(dir, args...)
	cmd.Env = append(slices.DeleteFunc(cmd.Env, regexp.MustCompile(`^(GITHUB_|GIT_|BUILD_URL|BRANCH_NAME)`).MatchString), env...)
	return cmd
}

const noticed = `
-- tests/a.trial.yaml --
tests:
  - {name: good, steps: [{run: "true"}]}
  - {name: "bad: 100%, <b>é", steps: [{run: "echo '::warning::obeyed'; echo '` + "```" + `'; exit 1"}]}
`

func TestStatusAndMail(t *testing.T) {
	t.Parallel()
	api, statuses := gitHub(t)
	server, messages := smtpServer(t)
	dir := project(t, fmt.Sprintf(`
-- seatrial.yaml --
notices:
  github: {api: %q, context: trials}
  mail: {server: %q, from: ci@example.com, user: ci, password: "${env.SMTP_PASSWORD}"}`, api, server)+noticed)
	git := exec.Command("sh", "-c", `git init -qb fix && git remote add origin git@git.example.com:acme/shop.git &&
		git -c user.name=a -c user.email=author@example.com commit -q --allow-empty -m a && git rev-parse --short=7 HEAD`)
	git.Dir = dir
	sha, right := strings.TrimSpace(exits(t, 0, git)), []string{"GITHUB_TOKEN=right", "SMTP_PASSWORD=right"}
	sent := func(mails int, want ...string) []string {
		t.Helper()
		for i := range want {
			want[i] = sha + " trials " + want[i]
		}
		gotStatuses, gotMail := statuses.take(), messages.take()
		if !slices.Equal(gotStatuses, want) || len(gotMail) != mails {
			t.Fatalf("want %q and %d mails, got %q and %q", want, mails, gotStatuses, gotMail)
		}
		return gotMail
	}

	exits(t, 1, inCI(dir, right, "test"))
	sent(0)
	exits(t, 0, inCI(dir, right, "test", "--notify", "--run", "good"))
	sent(0, "pending: running", "success: 1 passed")
	exits(t, 1, inCI(dir, right, "test", "--notify"))
	message, err := mail.ReadMessage(strings.NewReader(sent(1, "pending: running", "failure: 1 passed, 1 failed")[0]))
	must(t, err)
	subject, err := new(mime.WordDecoder).DecodeHeader(message.Header.Get("Subject"))
	must(t, err)
	body, err := io.ReadAll(quotedprintable.NewReader(message.Body))
	must(t, err)
	contains(t, message.Header.Get("Envelope-To")+subject+string(body), "<author@example.com>acme/shop fix "+sha+": 1 passed, 1 failed", `in "bad: 100%, <b>é"`, "Rerun:")

	exits(t, 0, inCI(dir, right, "test", "--shard", "1/2", "--json", "1.json"))
	exits(t, 3, inCI(dir, right, "merge", "--notify", "1.json"))
	sent(1, "error: 1 passed; of 2 shards, missing: 2")
	exits(t, 2, inCI(dir, right, "test", "--notify", "--run", strings.Repeat("long ", 100)))
	if got := statuses.take(); len(got) != 2 || !strings.HasSuffix(got[1], "…") || len(messages.take()) != 1 {
		t.Errorf("a long description was not cut short: %q", got)
	}

	// The verdict stays, whatever becomes of a notice.
	wrong := []string{"GITHUB_TOKEN=expired-token", "SMTP_PASSWORD=an-old-one"}
	contains(t, exits(t, 0, inCI(dir, wrong, "test", "--notify", "--run", "good")), "the commit status was not sent", "401 Unauthorized: Bad credentials")
	contains(t, exits(t, 1, inCI(dir, wrong, "test", "--notify")), "the mail was not sent", "wrong password")
	contains(t, exits(t, 1, inCI(dir, nil, "test", "--notify")), "there is no token", "SMTP_PASSWORD is not set")
	sent(0)
}

func TestPullRequestInActions(t *testing.T) {
	t.Parallel()
	api, statuses := gitHub(t)
	dir := project(t, "-- event.json --\n"+`{"pull_request": {"head": {"sha": "aaaaaaa0"}}}`+noticed)
	summary := filepath.Join(dir, "summary.md")
	env := []string{
		"GITHUB_ACTIONS=true", "GITHUB_WORKSPACE=" + dir, "GITHUB_STEP_SUMMARY=" + summary, "GITHUB_EVENT_PATH=" + dir + "/event.json", "GITHUB_SHA=bbbbbbb0",
		"GITHUB_API_URL=" + api, "GITHUB_TOKEN=right", "GITHUB_REPOSITORY=acme/shop", "GITHUB_SERVER_URL=https://git.example.com", "GITHUB_RUN_ID=7",
	}
	output := exits(t, 1, inCI(dir+"/tests", env, "test", "--notify"))
	const link = " https://git.example.com/acme/shop/actions/runs/7"
	if got := statuses.take(); !slices.Equal(got, []string{"aaaaaaa seatrial pending: running" + link, "aaaaaaa seatrial failure: 1 passed, 1 failed" + link}) {
		t.Errorf("the request's own commit got %q", got)
	}
	// The program's line is between the commands that stop and resume the others.
	m := regexp.MustCompile(`(?s)::stop-commands::(\w+)\n.*\n *::warning::obeyed\n.*\n::(\w+)::\n(::error [^\n]*)\n.*\n1 passed, 1 failed\n$`).FindStringSubmatch(output)
	if m == nil || m[1] != m[2] {
		t.Fatalf("want one annotation, after the failure, in\n%s", output)
	}
	contains(t, m[3], "::error file=tests/a.trial.yaml,line=3,col=", ",title=bad%3A 100%25%2C <b>é::FAIL ", "%0A")
	text, err := os.ReadFile(summary)
	must(t, err)
	contains(t, string(text), "### Seatrial: 1 passed, 1 failed\n\n``````text\nFAIL a.trial.yaml:3", "\n``````\n")

	env = append(env, "GITHUB_STEP_SUMMARY="+dir+"/absent/summary.md", "GITHUB_API_URL=")
	contains(t, exits(t, 0, inCI(dir, env, "test", "--notify", "--run", "good")), "the job summary was not written", "give the URL of GitHub's API")

	dir = project(t, "-- seatrial.yaml --\nafter_all: cat said; exit 1\n-- said --\n::warning::obeyed\n-- a.trial.yaml --\nsteps: [{run: 'true'}]\n")
	if output := exits(t, 3, inCI(dir, env, "test")); regexp.MustCompile(`(?m)^ *::warning`).MatchString(output) || !strings.Contains(output, "obeyed") {
		t.Errorf("want what the command printed, but not as a command, in\n%s", output)
	}
}
