package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/seatrial/seatrial/internal/cache"
	"github.com/seatrial/seatrial/internal/feed"
	"github.com/seatrial/seatrial/internal/mask"
	"github.com/seatrial/seatrial/internal/record"
)

func TestExportMergesSpeedsUpAndMasks(t *testing.T) {
	dir := t.TempDir()
	t.Setenv(cache.Variable, filepath.Join(dir, "cache"))
	t.Setenv(mask.Variable, "sixteen characters")
	var slice feed.Slice
	for _, file := range [][2]string{
		{"a.csv", "At;User;note\n1700000000000;ada;\"x;y\"\n1700000003000;bob;\n"},
		{"b.jsonl", `{"user": "ada", "at": "2023-11-14T22:13:21Z", "n": 1.10}` + "\n" + `{"at":1700000005}` + "\n"},
	} {
		path := filepath.Join(dir, file[0])
		if err := os.WriteFile(path, []byte(file[1]), 0o600); err != nil {
			t.Fatal(err)
		}
		slice.Topics = append(slice.Topics, feed.Topic{Name: file[0][:1], Path: path, Format: record.FormatOf(path), Time: "at"})
	}
	store, err := cache.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	export := func(args ...string) string {
		var flags exportFlags
		var out strings.Builder
		cmd := &cobra.Command{}
		if flags.attach(cmd); cmd.ParseFlags(args) != nil {
			t.Fatal("bad flags")
		} else if err := flags.write(t.Context(), store, slice, &out); err != nil {
			return out.String() + err.Error()
		}
		return out.String()
	}
	want := `At;User;note
1700000000000;ada;"x;y"
{"user": "ada", "at": "2023-11-14T22:13:20.5Z", "n": 1.10}
1700000001500;bob;
{"at":1700000002.5}
`
	if got := export("--speed", "2"); got != want {
		t.Errorf("want\n%sgot\n%s", want, got)
	}
	masked := export("--speed", "2", "--mask", "user")
	ids := regexp.MustCompile(`m[[:xdigit:]]{24}`).FindAllString(masked, -1)
	if len(ids) != 3 || strings.NewReplacer(ids[0], "ada", ids[2], "bob").Replace(masked) != want {
		t.Errorf("masked:\n%s", masked)
	}
	if got := export("--mask", "usr"); got != "no record has usr, so nothing was written" {
		t.Errorf("with a mistyped mask: %s", got)
	}
	export("--speed", "2", "--capture", dir+"/out")
	text, _ := os.ReadFile(dir + "/out/a.jsonl")
	if !strings.Contains(string(text), `{"time":1700000001500000000,"json":{"At":"1700000001500","User":"bob","note":null}}`+"\n"+`{"end":true`) {
		t.Errorf("as a capture:\n%s", text)
	}
}
