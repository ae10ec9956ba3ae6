package spec

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Checkout is a revision of the repository whose working tree is Root, in the folder Dir.
type Checkout struct{ Root, Dir, Name string }

// Path returns where the checkout has a path of the working tree.
func (c Checkout) Path(path string) string {
	if rest, ok := strings.CutPrefix(path, c.Root); ok && (rest == "" || rest[0] == filepath.Separator) {
		return c.Dir + rest
	}
	return path
}

// move makes the paths in one of today's files start in the checkout. Its faults are still shown where it is.
func (c Checkout) move(d *decoder, file *File) {
	file.today, file.Path = file.Path, c.Path(file.Path)
	if err := os.MkdirAll(file.Dir(), 0o755); err != nil {
		d.fail(file.pos(1, 1), "%w", err)
	}
}

// home is the file's path in the working tree.
func (f *File) home() string { return cmp.Or(f.today, f.Path) }

// atHome reads the path of something that a test brings along, which is the same on every revision.
func (d *decoder) atHome(n node, read func(node) string) string {
	if !n.given() || n.file.today == "" {
		return read(n)
	}
	scope, dir := d.scope, d.scope.dir
	defer func() { scope.dir = dir }()
	toProject, _ := filepath.Rel(n.file.Dir(), dir)
	n.file = new(*n.file)
	n.file.Path, n.file.today = n.file.today, ""
	scope.dir = filepath.Join(n.file.Dir(), toProject)
	return read(n)
}

// orAtHome chooses a revision's own file, which fits its programs, unless only the working tree has one.
func orAtHome(own, home string) string {
	if own != home {
		if _, err := os.Stat(own); err != nil {
			return home
		}
	}
	return own
}

func (d *decoder) existingPath(n node) string {
	path, _ := d.existing(n)
	return path
}

// Project reads a project as it is in the checkout: today's project file, but
// with the revision's build, services and vars. before_all is left to today's.
func (c Checkout) Project(today *Project, profile string) (*Project, error) {
	l, dir := newLoader(profile), c.Path(today.Dir)
	project := &Project{Dir: dir, scope: newScope(dir)}
	_, file := ProjectDir(today.Dir)
	if file == "" {
		return project, os.MkdirAll(dir, 0o755)
	}
	l.decode(file, func(d *decoder, root node) {
		if root.given() {
			c.move(d, root.file)
		}
		d.project(project, root, profile)
	})
	project.BeforeAll, project.AfterAll = nil, nil
	if oldDir, old := ProjectDir(dir); oldDir == dir && old != "" {
		l.decode(old, func(d *decoder, root node) { c.overlay(d, project, root, profile) })
	}
	return project, errors.Join(l.faults...)
}

func (c Checkout) overlay(d *decoder, project *Project, root node, profile string) {
	if root.given() {
		root.file.shown = c.Name + ":" + strings.TrimPrefix(root.file.Path, c.Dir+string(filepath.Separator))
	}
	system := func(m mapping) mapping {
		m.pairs = slices.DeleteFunc(m.pairs, func(p pair) bool { return p.key.Value != "services" && p.key.Value != "vars" })
		return m
	}
	m := d.pairs(root)
	oldProfile := system(d.pairs(d.pairs(m.get("profiles")).get(profile)))
	if oldProfile.given() {
		project.profile.pairs = slices.Concat(oldProfile.pairs, slices.DeleteFunc(project.profile.pairs, func(p pair) bool { return oldProfile.has(p.key.Value) }))
	}
	scope := new(*d.extend(d.extend(project.scope, system(d.pairs(root))), project.profile))
	// A program that is new since then is not there to run.
	if had := d.pairs(m.get("services")); had.given() {
		scope.definitions = new(*scope.definitions)
		scope.services = slices.DeleteFunc(slices.Clone(scope.services), func(p pair) bool {
			return !had.has(p.key.Value) && !d.pairs(project.profile.get("services")).has(p.key.Value) && d.pairs(p.value).has(Process)
		})
	}
	project.scope, project.Build, d.scope = scope, nil, scope
	if command, _ := d.outsideCommand(m, "build", "outputs"); command != nil {
		project.Build = &Build{Command: *command}
	}
	d.faults = append(d.faults, d.unmet...)
}

// Tests reads one of today's test files as part of the checkout's project.
func (c Checkout) Tests(project *Project, path string) ([]*Test, error) {
	l := newLoader("")
	l.decode(path, func(d *decoder, root node) {
		if root.given() {
			c.move(d, root.file)
			l.tests = d.tests(project, root)
		}
	})
	return l.tests, JoinFaults(l.faults)
}

// Pin makes a service run in the checkout, with the programs that were built there in bin.
func (c Checkout) Pin(p *Program, bin string) {
	commands := []*Command{&p.Command, p.Reset}
	for _, probe := range p.Ready {
		commands = append(commands, probe.Command)
	}
	for _, command := range slices.DeleteFunc(commands, func(c *Command) bool { return c == nil }) {
		// Today's programs must be out of reach, or one that the revision lacks would be taken from there.
		path := Variable{"PATH", Text{{text: bin + string(filepath.ListSeparator) + os.Getenv("PATH")}}}
		command.Dir, command.Env = c.Path(command.Dir), append([]Variable{path}, command.Env...)
		for _, text := range command.texts() {
			for i, p := range text {
				if p.ref != nil && *p.ref == BinDir {
					text[i] = part{text: bin, data: true}
				} else if info, err := os.Stat(p.text); p.data && err == nil && info.IsDir() {
					text[i].text = c.Path(p.text)
				}
			}
		}
	}
	p.Inputs, p.Revision = nil, ""
}
