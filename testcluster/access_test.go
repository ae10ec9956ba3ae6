//go:build cluster

package testcluster

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// actAs applies a manifest of access rules, and has later clients use its account.
func (s *site) actAs(rules string) {
	s.kubectl(rules, "apply", "--validate=strict", "-f", "-")
	token := strings.TrimSpace(s.kubectl("", "create", "token", "seatrial"))
	dir := s.TempDir()
	s.write(dir, "config", regexp.MustCompile(`token: "\w+"`).ReplaceAllString(s.read(os.Getenv("KUBECONFIG")), fmt.Sprintf("token: %q", token)))
	s.env = []string{"KUBECONFIG=" + filepath.Join(dir, "config")}
}

func TestSampleAccessIsEnough(t *testing.T) {
	s := newSite(t)
	s.actAs(s.read(suite, "samples/rbac.yaml"))
	s.test(s.project(sleepers(2, 0))).exits(0, "\n2 passed\n")
	s.awaitEmpty()
}

func TestSampleAccessIsTheLeast(t *testing.T) {
	for refused, cut := range map[string]struct {
		from, to string
		exit     int
	}{
		`create resource "jobs"`:    {"[create, get, delete]", "[get, delete]", 3},
		`get resource "jobs"`:       {"[create, get, delete]", "[create, delete]", 3},
		`delete resource "jobs"`:    {"[create, get, delete]", "[create, get]", 0},
		`create resource "secrets"`: {"[secrets]", "[configmaps]", 3},
		`list resource "pods"`:      {"[pods, events]", "[events]", 3},
		`list resource "events"`:    {"[pods, events]", "[pods]", 3},
	} {
		t.Run(strings.Replace(refused, "resource ", "", 1), func(t *testing.T) {
			s := newSite(t)
			s.actAs(strings.Replace(s.read(suite, "samples/rbac.yaml"), cut.from, cut.to, 1))
			if s.test(s.project(sleepers(1, 0))).exits(cut.exit, "cannot "+refused); cut.exit != 0 {
				s.awaitEmpty()
			}
		})
	}
}
