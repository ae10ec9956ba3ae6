package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/seatrial/seatrial/internal/faults/graph"
	"github.com/seatrial/seatrial/internal/report"
)

// search runs seatrial faults, and returns the findings that are new.
func search(t *testing.T, code int, dir string, args ...string) []report.TestFinding {
	t.Helper()
	path := filepath.Join(t.TempDir(), "run.json")
	exits(t, code, seatrial(dir, append([]string{"faults", "--json", path}, args...)...))
	run, err := readReport(path)
	must(t, err)
	return slices.DeleteFunc(run.Found, func(f report.TestFinding) bool { return f.Accepted })
}

func TestFindingsInRealServicesEqualBruteForces(t *testing.T) {
	t.Parallel()
	for seed := range uint64(3) {
		g := graph.Random(seed, 6)
		dir := project(t, "-- seatrial.yaml --\n"+g.Project()+"-- a.trial.yaml --\nsteps: [{http: '${s0.url}'}]\n")
		var found []string
		for _, finding := range search(t, min(len(g.Cuts(3)), 1), dir, "--kinds", "error") {
			found = append(found, strings.ReplaceAll(finding.Where(), " and ", "+"))
		}
		if slices.Sort(found); !slices.Equal(found, g.Cuts(3)) {
			t.Errorf("seed %d: want %q, found %q", seed, g.Cuts(3), found)
		}
	}
}

func TestStorefront(t *testing.T) {
	t.Parallel()
	const example = "../examples/storefront"
	flags := []string{"--kinds", "hang,lost-reply"}
	if !long {
		flags = append(flags, "--max-faults", "1", "--timeout", "8s")
	}
	findings, group := search(t, 1, example, flags...), "tests:\n"
	var found []string
	for _, f := range findings {
		found = append(found, f.Where()+" "+f.How())
		group += fmt.Sprintf(`
  - name: %s
    steps:
      - http: POST ${shop.url}/orders
        form: {sku: 7}
        expect: {json: {cents: 1200}}
        %s
`, found[len(found)-1], strings.ReplaceAll(f.Paste, "\n", "\n        "))
	}
	want := []string{"cache hang", "cache lost-reply", "db lost-reply", "payments lost-reply", "rates hang", "rates lost-reply", "tips hang"}
	if !slices.Equal(found, want) {
		t.Fatalf("want %q, found %q", want, found)
	}
	pasted := filepath.Join(example, "pasted.yaml")
	must(t, os.WriteFile(pasted, []byte(group), 0o644))
	defer os.Remove(pasted)
	contains(t, exits(t, 1, seatrial(example, "test", "pasted.yaml")), "\n0 passed, 7 failed\n")
	if flags = nil; !long {
		flags = []string{"--kinds", "lost-reply", "--max-faults", "1"}
	}
	search(t, 0, example, append(flags, "--profile", "fixed")...)
}

func TestAnExternalServiceIsBrokenOnlyIfItIsNamed(t *testing.T) {
	t.Parallel()
	staging := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer staging.Close()
	dir := project(t, `
-- seatrial.yaml --
services:
  staging: {external: `+staging.URL+`}
  back: {run: [app, -addr, "${back.addr}"]}
  api: {run: [app, node, "${api.addr}", "1 true ${back.url}/health", "1 false ${staging.url}"]}
-- spared.yaml --
steps: [{http: "${api.url}"}]
-- named.yaml --
steps: [{http: "${api.url}"}]
faults: {include: [staging]}
`)
	contains(t, exits(t, 0, seatrial(dir, "faults", "spared.yaml", "--kinds", "error")), "no fault reached: ", "staging")
	contains(t, exits(t, 1, seatrial(dir, "faults", "named.yaml", "--kinds", "error")), "with staging broken by error")
}

func TestADrillBreaksOnlyItsCustomer(t *testing.T) {
	t.Parallel()
	dir := project(t, `
-- seatrial.yaml --
services:
  back: {run: [app, -addr, "${back.addr}"]}
  api: {run: [app, node, "${api.addr}", "1 false ${back.url}/health"]}
`)
	contains(t, exits(t, 2, seatrial(dir, "up", "--fault", "to: bak, kind: error")), `did you mean "back"`)
	up := start(t, seatrial(dir, "up", "--pool", "0", "--fault", "to: back, kind: error, customer: 7"))
	url := regexp.MustCompile(`api +(http://\S+)`).FindStringSubmatch(up.until(t, "Ready"))[1]
	for customer, want := range map[int]int{6: http.StatusOK, 7: http.StatusBadGateway} {
		request, _ := http.NewRequest(http.MethodGet, fmt.Sprint(url, "/?customer=", customer), nil)
		request.Header.Set("Traceparent", fmt.Sprintf("00-%032d-b7ad6b7169203331-01", customer))
		response, err := http.DefaultClient.Do(request)
		must(t, err)
		if _ = response.Body.Close(); response.StatusCode != want {
			t.Errorf("customer %d got %s", customer, response.Status)
		}
	}
}
