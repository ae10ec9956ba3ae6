package e2e

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"
)

func TestSamplesUseRealFlags(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"actions-shards.yml", "actions-cluster.yml", "Jenkinsfile"} {
		text := regexp.MustCompile(`\$\{\{.*?\}\}`).ReplaceAllString(string(readText(t, "../samples/"+name)), "1")
		commands := regexp.MustCompile(`(?m)(?:run: |exec |sh '|script: ')seatrial ([^'\n]+)`).FindAllStringSubmatch(text, -1)
		if commands == nil {
			t.Errorf("%s runs no seatrial", name)
		}
		for _, command := range commands {
			args := strings.Fields(command[1])
			contains(t, exits(t, 0, seatrial(".", append(args, "--help")...)), "Usage:\n  seatrial "+args[0])
		}
	}
	dir := project(t, "-- a.trial.yaml --\nsteps: [{run: 'true'}]\n-- seatrial.yaml --\n"+string(readText(t, "../samples/seatrial.yaml")))
	exits(t, 0, seatrial(dir, "check"))
}

// The test cluster shows that the rules are enough, and that each is needed.
func TestSampleAccessIsWellFormed(t *testing.T) {
	t.Parallel()
	type reference struct {
		Group      string `yaml:"apiGroup"`
		Kind, Name string
	}
	for _, name := range []string{"rbac.yaml", "rbac-argo.yaml"} {
		text, err := os.ReadFile(filepath.Join("../samples", name))
		must(t, err)
		defined, decoder := map[string]bool{}, yaml.NewDecoder(bytes.NewReader(text))
		for decoder.KnownFields(true); ; {
			var object struct {
				Version  string `yaml:"apiVersion"`
				Kind     string
				Metadata struct{ Name string }
				Role     reference `yaml:"roleRef"`
				Subjects []reference
				Rules    []struct {
					Groups           []string `yaml:"apiGroups"`
					Resources, Verbs []string
				}
			}
			if err = decoder.Decode(&object); err == io.EOF {
				break
			}
			must(t, err)
			defined[object.Kind+object.Metadata.Name] = true
			for _, used := range append(object.Subjects, object.Role) {
				if object.Kind == "RoleBinding" && !defined[used.Kind+used.Name] {
					t.Errorf("%s binds %v, which it does not define", name, used)
				}
			}
		}
		if len(defined) < 3 || bytes.Contains(text, []byte("*")) || bytes.Contains(text, []byte("ClusterRole")) {
			t.Errorf("%s must give an account named rights, in one namespace", name)
		}
	}
}
