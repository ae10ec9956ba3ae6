package e2e

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/seatrial/seatrial/internal/prune"
)

const (
	sampleRun  = "seatrial-shop-unzfdhee"
	samplePlan = "bucket/seatrial-v1/runs/" + sampleRun + "/plan"
	cents      = "select cents from refunds"
)

// samples is a project, with all that Seatrial stored of it.
type samples struct{ dir, endpoint string }

func openSamples(t *testing.T) samples {
	t.Parallel()
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS("testdata/formats/1")))
	must(t, os.Rename(filepath.Join(dir, "kept"), filepath.Join(dir, ".seatrial"))) // which git would ignore
	// This much of S3 lets a client read a run that has ended.
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("list-type") {
			_, _ = io.WriteString(w, "<ListBucketResult/>")
		} else {
			http.StripPrefix("/test", http.FileServer(http.Dir(dir+"/bucket"))).ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return samples{dir, server.URL}
}

func (s samples) command(args ...string) *exec.Cmd {
	return inCI(s.dir, []string{"AWS_ENDPOINT_URL_S3=" + s.endpoint, "AWS_ACCESS_KEY_ID=any", "AWS_SECRET_ACCESS_KEY=any"}, args...)
}

func TestFormat1Opens(t *testing.T) {
	const counts = "\n2 passed, 1 failed\n"
	for name, c := range map[string]struct {
		args   []string
		exit   int
		wanted []string
	}{
		"results":       {[]string{"merge", "results.json"}, 1, []string{"shop.trial.yaml:13:51: rows differ", "+  1250", counts}},
		"durations":     {[]string{"test", "--shard", "1/1", "--durations", "results.json"}, 1, []string{counts}},
		"recording":     {[]string{"test", "--run", "recording"}, 0, nil},
		"capture":       {[]string{"test", "--run", "capture"}, 0, nil},
		"events":        {[]string{"report", "--boot"}, 0, []string{"payments", "spare"}},
		"database":      {[]string{"inspect", "refund", "-c", cents}, 0, []string{"1250"}},
		"failed":        {[]string{"test", "--failed"}, 1, []string{`in "refund"`, "\n0 passed, 1 failed\n"}},
		"cluster's run": {[]string{"wait", sampleRun}, 1, []string{"+  1250", "runs/2/refund/test.steps.log", counts}},
	} {
		t.Run(name, func(t *testing.T) { contains(t, exits(t, c.exit, openSamples(t).command(c.args...)), c.wanted...) })
	}
	t.Run("packs", func(t *testing.T) {
		s := openSamples(t)
		must(t, os.RemoveAll(filepath.Join(s.dir, ".seatrial")))
		contains(t, exits(t, 0, s.command("inspect", "refund", "--from", sampleRun, "-c", cents)), "1250")
	})
	t.Run("pruned", func(t *testing.T) {
		if learned := prune.Load(openSamples(t).dir).Tests; !slices.Contains(learned["shop.trial.yaml: refund"].LeftOut, "ledger") {
			t.Errorf("got %v", learned)
		}
	})
}

// raise makes a sample's version 2, and returns what the file then holds.
func (s samples) raise(t *testing.T, name string) []byte {
	path := filepath.Join(s.dir, name)
	text, err := os.ReadFile(path)
	must(t, err)
	if name == samplePlan {
		text, err = zstd.DecodeTo(nil, text)
		must(t, err)
	}
	text = []byte(strings.NewReplacer(`format":1`, `format":2`, `format": 1`, `format": 2`, "format: 1", "format: 2", `capture":1`, `capture":2`,
		`"tests":`, `"tests":"of another type","was":`).Replace(string(text)))
	if name == samplePlan {
		text = zstd.EncodeTo(nil, text)
	}
	must(t, os.WriteFile(path, text, 0o644))
	return text
}

func TestLaterFormatsAreRefusedAndLeftAlone(t *testing.T) {
	for _, c := range []struct {
		file string
		exit int
		args []string
	}{
		{"results.json", 2, []string{"merge", "results.json"}},
		{"results.json", 2, []string{"test", "--shard", "1/2", "--durations", "results.json"}},
		{"shop.recording.payments.recording.yaml", 2, []string{"test"}},
		{"capture/requests.jsonl", 2, []string{"test"}},
		{".seatrial/runs/1/events.jsonl", 2, []string{"report", "--boot"}},
		{".seatrial/runs/1/refund/kept.json", 2, []string{"inspect", "refund", "-c", cents}},
		{".seatrial/failed.json", 2, []string{"test", "--failed"}},
		{".seatrial/pruned.json", 0, []string{"test", "--run", "capture"}},
		{".seatrial/pruned.json", 3, []string{"prune", "--run", "capture"}},
		{samplePlan, 3, []string{"wait", sampleRun}},
	} {
		t.Run(filepath.Base(c.file)+" "+c.args[0], func(t *testing.T) {
			s := openSamples(t)
			later := s.raise(t, c.file)
			contains(t, exits(t, c.exit, s.command(c.args...)), "a later version of Seatrial wrote", "in format 2; this one reads up to format 1")
			_ = s.command("test", "--run", "refund").Run()
			if now, err := os.ReadFile(filepath.Join(s.dir, c.file)); !bytes.Equal(now, later) {
				t.Errorf("the file became %q, %v", now, err)
			}
		})
	}
}
