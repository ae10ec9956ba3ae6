package runner

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/cache"
	"github.com/seatrial/seatrial/internal/command"
	"github.com/seatrial/seatrial/internal/env"
	"github.com/seatrial/seatrial/internal/spec"
	"github.com/seatrial/seatrial/internal/watch"
)

// versions tells what a change to the project may have affected.
//
// Nothing says which files a program reads, so it is taken to read them all,
// but for two kinds: those that another service's command names as its own,
// and, if the program is a binary from the build, the sources of compilers.
type versions struct {
	*project
	general, compiled, built string

	commands map[string]string // by identity
	failed   map[*spec.Test]bool
}

var compiledSources = []string{".go", ".mod", ".sum", ".rs", ".c", ".h", ".cc", ".cpp", ".hpp", ".zig", ".swift", ".hs", ".ml"}

// survey looks at the project as its build has left it.
func (p *project) survey(profile string) *versions {
	tests := p.tests
	if p.goldens == nil {
		// The result must not depend on which tests are selected.
		all, _ := spec.Load([]string{p.Dir}, profile)
		p.goldens, tests = map[string]bool{}, append(all, tests...)
	}
	v := &versions{project: p, commands: map[string]string{}, failed: map[*spec.Test]bool{}}
	tree := watch.Scan(p.Dir)
	for _, test := range tests {
		delete(tree, test.File.Path)
		for _, check := range test.Goldens() {
			p.goldens[check.Golden] = true
		}
		for _, path := range test.Inputs() {
			if !strings.HasPrefix(path, p.Dir+string(filepath.Separator)) && !slices.Contains(p.roots, path) {
				p.roots = append(p.roots, path)
			}
		}
		for _, s := range test.Services {
			if s.Program != nil {
				for _, path := range v.named(s.Program.Command) {
					delete(tree, path)
				}
			}
		}
	}
	var general, compiled []string
	for _, path := range slices.Sorted(maps.Keys(tree)) {
		switch name := filepath.Base(path); {
		case spec.IsTestFile(name) || spec.IsRecording(name) || name == spec.ProjectFile || p.goldens[path]:
		case slices.Contains(compiledSources, filepath.Ext(name)):
			compiled = append(compiled, fmt.Sprint(path, tree[path]))
		default:
			general = append(general, fmt.Sprint(path, tree[path]))
		}
	}
	v.general, v.compiled = cache.Key(general...), cache.Key(compiled...)
	v.built, _ = p.store.HashTree(p.bin)
	return v
}

func stamps(paths ...string) string { return cache.Key(fmt.Sprint(watch.Scan(paths...))) }

func (v *versions) named(c spec.Command) []string {
	return command.Files(c, v.bin+string(filepath.ListSeparator)+os.Getenv("PATH"), v.bin)
}

func (v *versions) ofCommand(c spec.Command, inputs []string) string {
	identity := c.Identity() + fmt.Sprint(inputs)
	if v.commands[identity] != "" {
		return v.commands[identity]
	}
	parts, named := []string{v.general, v.compiled, v.built}, v.named(c)
	if inputs != nil {
		parts = []string{stamps(inputs...)}
	} else if filepath.Dir(named[0]) == v.bin && !isScript(named[0]) {
		parts = parts[:1]
	}
	for _, path := range named {
		hash, _ := v.store.HashFile(path)
		parts = append(parts, hash)
	}
	v.commands[identity] = cache.Key(parts...)
	return v.commands[identity]
}

func isScript(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return true
	}
	defer file.Close()
	var magic [2]byte
	_, _ = file.Read(magic[:])
	return bytes.Equal(magic[:], []byte("#!"))
}

func (v *versions) ofServices(test *spec.Test) env.Versions {
	versions := env.Versions{}
	for _, s := range test.Services {
		if s.Program != nil {
			versions[s.Name] = v.ofCommand(s.Program.Command, s.Program.Inputs)
		}
	}
	return versions
}

// ofSeed changes with the state that every test starts from.
func (v *versions) ofSeed(test *spec.Test) string {
	var parts []string
	for _, s := range test.Services {
		for _, step := range s.Init {
			if step.Command != nil {
				parts = append(parts, v.ofCommand(*step.Command, step.Inputs))
			} else {
				parts = append(parts, stamps(step.File))
			}
		}
	}
	if test.Setup.Steps != nil {
		parts = append(parts, v.ofSteps(test, test.Setup.Steps))
	}
	return cache.Key(parts...)
}

func (v *versions) ofSteps(test *spec.Test, steps []*spec.Step) string {
	parts := []string{v.general, fmt.Sprint(v.ofServices(test)), stamps(test.Inputs()...)}
	for _, step := range steps {
		if parts = append(parts, step.File.Digest()); step.Run != nil {
			parts = append(parts, v.ofCommand(step.Run.Command, nil))
		}
	}
	return cache.Key(parts...)
}

func (v *versions) ofTest(test *spec.Test) string {
	_, projectFile := spec.ProjectDir(v.Dir)
	files := []string{projectFile}
	for _, check := range test.Goldens() {
		files = append(files, check.Golden)
	}
	return cache.Key(test.File.Digest(), stamps(files...), v.ofSeed(test), v.ofSteps(test, test.Steps))
}
