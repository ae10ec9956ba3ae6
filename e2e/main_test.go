// Package e2e tests the seatrial command as users run it.
package e2e

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/seatrial/seatrial/internal/cache"
	"github.com/seatrial/seatrial/internal/service/postgres"
)

var update = flag.Bool("update", false, "rewrite the expected output in the scripts")

// bin holds the command, where any user can run it.
var bin string

func TestMain(m *testing.M) {
	var err error
	if bin, err = os.MkdirTemp("", "seatrial-e2e-"); err == nil {
		info, _ := debug.ReadBuildInfo()
		race := fmt.Sprint("-race=", slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}))
		err = errors.Join(build(race, "../cmd/seatrial"), build("./app", "./rpc", "./courier"), os.Chmod(bin, 0o755), os.Setenv(cache.Variable, filepath.Join(bin, "cache")),
			os.Setenv("PATH", bin+string(filepath.ListSeparator)+os.Getenv("PATH")))
	}
	code := 1
	if err == nil {
		code = m.Run()
	} else {
		fmt.Println(err)
	}
	_ = os.RemoveAll(bin)
	os.Exit(code)
}

func build(args ...string) error {
	output, err := exec.Command("go", append([]string{"build", "-o", bin}, args...)...).CombinedOutput()
	fmt.Print(string(output))
	return err
}

func TestScripts(t *testing.T) {
	runScripts(t, "testdata", func(*testscript.Env) error { return nil })
}

func runScripts(t *testing.T, dir string, setup func(*testscript.Env) error) {
	testscript.Run(t, testscript.Params{
		Dir:           dir,
		UpdateScripts: *update,
		Setup: func(env *testscript.Env) error {
			for _, name := range []string{cache.Variable, postgres.Variable, "GORACE"} {
				env.Setenv(name, os.Getenv(name))
			}
			return setup(env)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// exits CODE ARG... runs seatrial, which must exit with the code.
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				err, code := ts.Exec("seatrial", args[1:]...), 0
				if exit, ok := errors.AsType[*exec.ExitError](err); ok {
					err, code = nil, exit.ExitCode()
				}
				if ts.Check(err); strconv.Itoa(code) != args[0] {
					ts.Fatalf("exited with %d, not %s", code, args[0])
				}
			},
			// verdicts FILE checks that each test in a JSON report has the verdict that its name starts with.
			"verdicts": func(ts *testscript.TestScript, _ bool, args []string) {
				report, err := readReport(ts.MkAbs(args[0]))
				ts.Check(err)
				for _, test := range report.Tests {
					if !strings.HasPrefix(test.Name, string(test.Verdict)) {
						ts.Fatalf("%q was %s", test.Name, test.Verdict)
					}
				}
				if len(report.Tests) == 0 {
					ts.Fatalf("no test ran")
				}
			},
		},
	})
}

// project writes the files of a txtar archive to a new folder, which any user can write to.
func project(t *testing.T, files string) string {
	t.Helper()
	dir := t.TempDir()
	must(t, errors.Join(txtar.Write(txtar.Parse([]byte(files)), dir), os.Chmod(dir, 0o777), os.Chmod(filepath.Dir(dir), 0o755)))
	return dir
}

func seatrial(dir string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(bin, "seatrial"), args...)
	cmd.Dir, cmd.Env = dir, os.Environ()
	return cmd
}

// exits runs a command, which must exit with the code, and returns what it printed.
func exits(t *testing.T, code int, cmd *exec.Cmd) string {
	t.Helper()
	output, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != code {
		t.Fatalf("%v: want exit %d, got %v\n%s", cmd.Args, code, err, output[max(len(output)-8000, 0):])
	}
	return string(output)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contains(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("want %q in\n%s", want, text)
		}
	}
}

// publicData returns a file of the public data sets, which the repository does not hold, if they are here.
func publicData(name string) (path string, present bool) {
	dir := os.Getenv("SEATRIAL_TEST_DATA")
	return filepath.Join(dir, name), dir != ""
}

// long is set for make test-long, which has the sizes that take minutes.
var long = os.Getenv("SEATRIAL_TEST_LONG") != ""

// longData is publicData, for those.
func longData(name string) (path string, wanted bool) {
	path, present := publicData(name)
	return path, present && long
}
