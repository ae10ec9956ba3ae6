// Package ci tells which commit is being tested, from what GitHub Actions, Jenkins or git says.
package ci

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"regexp"
	"strings"
)

// git returns "" if it fails.
func git(ctx context.Context, dir string, args ...string) string {
	out, err := exec.CommandContext(ctx, "git", append([]string{"-C", dir}, args...)...).Output()
	if err != nil {
		return ""
	}
	return strings.TrimSpace(string(out))
}

// Branch returns the branch that is checked out in dir, or "".
func Branch(ctx context.Context, dir string) string {
	// CI checks out a commit, not a branch.
	return cmp.Or(git(ctx, dir, "branch", "--show-current"), os.Getenv("GITHUB_HEAD_REF"), os.Getenv("GITHUB_REF_NAME"), os.Getenv("BRANCH_NAME"))
}

// Commit is what is being tested. A field that cannot be told is empty.
type Commit struct {
	SHA        string
	Repository string // owner/name
	Author     string // a mail address
	Link       string // to the job that tests it
}

var (
	remotePattern = regexp.MustCompile(`[:/]([\w.-]+/[\w.-]+?)(?:\.git)?/?$`)
	shaPattern    = regexp.MustCompile(`^[0-9a-fA-F]+$`)
)

// Find returns the commit that is checked out in dir.
func Find(ctx context.Context, dir string) (c Commit) {
	var trigger struct {
		PullRequest struct{ Head struct{ SHA string } }     `json:"pull_request"`
		HeadCommit  struct{ Author struct{ Email string } } `json:"head_commit"`
	}
	if text, err := os.ReadFile(os.Getenv("GITHUB_EVENT_PATH")); err == nil {
		_ = json.Unmarshal(text, &trigger)
	}
	// For a pull request, GITHUB_SHA is a trial merge, whose status the request does not show.
	if sha := cmp.Or(trigger.PullRequest.Head.SHA, os.Getenv("GITHUB_SHA"), os.Getenv("GIT_COMMIT"), git(ctx, dir, "rev-parse", "HEAD")); shaPattern.MatchString(sha) {
		c.SHA, c.Author = sha, cmp.Or(git(ctx, dir, "log", "-1", "--format=%aE", sha), trigger.HeadCommit.Author.Email)
	}
	c.Repository, c.Link = os.Getenv("GITHUB_REPOSITORY"), os.Getenv("BUILD_URL")
	if server, run := os.Getenv("GITHUB_SERVER_URL"), os.Getenv("GITHUB_RUN_ID"); server != "" && run != "" {
		c.Link = server + "/" + c.Repository + "/actions/runs/" + run
	}
	if m := remotePattern.FindStringSubmatch(git(ctx, dir, "remote", "get-url", "origin")); m != nil {
		c.Repository = cmp.Or(c.Repository, m[1])
	}
	return c
}
