package bundle

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/seatrial/seatrial/internal/cache"
	"github.com/seatrial/seatrial/internal/property"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func sh(t *testing.T, dir, script string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return string(out)
}

func packsOf(t *testing.T, f Folder) []Pack {
	t.Setenv(cache.Variable, t.TempDir())
	hashes, err := cache.Open()
	must(t, err)
	defer hashes.Close()
	packs, err := Group(t.Context(), hashes, f.Root, f.Files, Fine)
	must(t, err)
	return packs
}

func TestWhatGoesWithAProject(t *testing.T) {
	dir, copied := t.TempDir(), t.TempDir()
	sh(t, dir, `mkdir -p bin outside/linked 'p[1]' && touch outside/data outside/unnamed outside/linked/file && cd 'p[1]'
		git init -q && printf 'venv\nlogs\n*.big\n' >.gitignore && mkdir -p venv/bin logs empty infra/.terraform
		touch .env infra/main.tf infra/a.tfstate logs/old a.big b.big skip.md venv/bin/tool && chmod 755 venv/bin/tool
		git init -q module && echo own >module/.gitignore && touch module/own
		ln -s ../outside/linked linked && ln -s /bin/sh venv/bin/sh && ln -s . loop && ln -s absent dangling && ln -s "$PWD/a.big" ../bin/program`)
	project := dir + "/p[1]"
	folders, err := Selection{
		Project: project, Bin: dir + "/bin", Exclude: []string{project + "/*.md"},
		Named: []string{project + "/venv", project + "/skip.md", project + "/absent", dir + "/outside/data", "/etc/passwd"},
	}.Collect(t.Context())
	must(t, err)
	for _, f := range folders {
		into := filepath.Join(copied, strings.TrimPrefix(f.Root, dir))
		must(t, os.MkdirAll(into, 0o755))
		root, err := os.OpenRoot(into)
		must(t, err)
		for _, p := range slices.Backward(packsOf(t, f)) {
			var archive bytes.Buffer
			must(t, errors.Join(p.write(&archive, nil), unpack(&archive, root)))
		}
	}
	got := sh(t, copied, `find . -mindepth 2 -printf '%y %P\n' | LC_ALL=C sort -k2 | sed 's/p\[1\]\///'; test -x p*/venv/bin/tool`)
	const want = "l bin/program,f outside/data,f .gitignore,f a.big,l dangling,d empty,d infra,f infra/main.tf,d linked,f linked/file,l loop," +
		"d module,f module/.gitignore,d venv,d venv/bin,l venv/bin/sh,f venv/bin/tool,"
	if got = strings.ReplaceAll(got, "\n", ","); got != want {
		t.Errorf("want %s\n got %s", want, got)
	}

	if folders, err = (Selection{Project: project + "/logs", Bin: dir + "/bin"}).Collect(t.Context()); err != nil || len(folders[1].Files) != 1 {
		t.Errorf("a project that git ignores gave %v, %v", folders, err)
	}
	sh(t, project, "rm .git/HEAD")
	if _, err := (Selection{Project: project, Bin: dir + "/bin"}).Collect(t.Context()); err == nil {
		t.Error("ignored files go when git fails")
	}
}

func TestAChangeTouchesFewPacks(t *testing.T) {
	f := Folder{Root: t.TempDir()}
	write := func(i int, content string) {
		must(t, os.WriteFile(f.Files[i].Path, []byte(strings.Repeat(content, 4000)), 0o644))
	}
	for i := range 1000 {
		f.Files = append(f.Files, File{Path: fmt.Sprintf("%s/%03d", f.Root, i)})
		write(i, "a")
	}
	for name, change := range map[string]func(){
		"content": func() { write(500, "b") },
		"size":    func() { write(100, "longer") },
		"mode":    func() { must(t, os.Chmod(f.Files[200].Path, 0o755)) },
		"removal": func() { f.Files = slices.Delete(f.Files, 300, 301) },
	} {
		before := TreeOf(packsOf(t, f)).Packs
		change()
		fresh := slices.DeleteFunc(TreeOf(packsOf(t, f)).Packs, func(hash string) bool { return slices.Contains(before, hash) })
		if len(before) < 8 || len(before) > 40 || len(fresh) < 1 || len(fresh) > 2 {
			t.Errorf("a change of %s gives %d new packs of %d", name, len(fresh), len(before))
		}
	}
}

func TestDamagedPackIsRefused(t *testing.T) {
	dir := t.TempDir()
	sh(t, dir, "seq 10000 >file")
	var archive bytes.Buffer
	must(t, packsOf(t, Folder{dir, []File{{Path: dir + "/file"}}})[0].write(&archive, nil))
	root, err := os.OpenRoot(t.TempDir())
	must(t, err)
	whole := archive.Bytes()
	flipped := bytes.Clone(whole)
	flipped[len(whole)/2] ^= 1
	for _, damaged := range [][]byte{whole[:len(whole)/2], whole[:len(whole)-1], flipped, nil} {
		if unpack(bytes.NewReader(damaged), root) == nil {
			t.Errorf("a damaged pack of %d bytes was taken", len(damaged))
		}
	}
}

func TestSecretsAreFoundHoweverTheyAreRead(t *testing.T) {
	secrets := SecretsAmong(map[string]string{
		"API_TOKEN": `0123"456789abc`, "DATABASE_URL": "postgres://shop:a-long-password@db/shop",
		"DB_PASSWORD": "postgres", "REGION": "the-far-north-east", "TOKEN_URL": "https://auth.example.com/token",
	})
	if got := string(secrets.Redact([]byte(`0123"456789abc 0123\"456789abc a-long-password postgres the-far-north-east`))); len(secrets) != 2 ||
		got != "~env.API_TOKEN~ ~env.API_TOKEN.json~ ~env.DATABASE_URL~ postgres the-far-north-east" {
		t.Fatal(got)
	}
	property.Check(t, func(t *rapid.T) {
		held := rapid.SampledFrom([]string{"a-long-password", "a-long-passwor"}).Draw(t, "held")
		filler := rapid.StringMatching(`x{0,40}`)
		text, guard := []byte(filler.Draw(t, "before")+held+filler.Draw(t, "after")), secrets.guard("file")
		leaked := false
		for part := range slices.Chunk(text, rapid.IntRange(1, 30).Draw(t, "size")) {
			_, err := guard.Write(part)
			leaked = leaked || err != nil
		}
		if leaked != strings.HasSuffix(held, "d") {
			t.Fatalf("%s: found: %v", text, leaked)
		}
	})
}
