package spec

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/maruel/natural"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/record"
)

// Init is one step in setting up a database: a file or a command.
type Init struct {
	File    string // SQL, or an archive of pg_dump
	Command *Command
	Inputs  []string // all that the command reads; without them, its result is not cached
}

func (d *decoder) init(n node) []Init {
	var steps []Init
	for _, item := range d.oneOrMore(n) {
		if !d.follow(item).isScalar() {
			command, m := d.commandOrKeys(item, "this step", "inputs")
			steps = append(steps, Init{Command: command, Inputs: d.inputs(m)})
			continue
		}
		for _, file := range d.initFiles(item) {
			steps = append(steps, Init{File: file})
		}
	}
	return steps
}

func (d *decoder) inputs(m mapping) (paths []string) {
	for _, input := range d.oneOrMore(m.get("inputs")) {
		path, _ := d.existing(input)
		paths = append(paths, path)
	}
	return paths
}

func (d *decoder) initFiles(n node) []string {
	path, isDir := d.existing(n)
	if !isDir || IsDumpFolder(path) {
		return []string{path}
	}
	files, err := scriptsIn(path)
	if err != nil {
		d.fail(n.pos(), "%w", err)
	} else if len(files) == 0 {
		d.fail(n.pos(), "%s holds no .sql or .dump file", diag.Rel(path))
	}
	return files
}

// IsDumpFolder reports whether path is the output of pg_dump --format=directory.
func IsDumpFolder(path string) bool {
	_, err := os.Stat(filepath.Join(path, "toc.dat"))
	return err == nil
}

var undoPattern = regexp.MustCompile(`(?i)(^|\.)(down|rollback|undo)\.|^(?-i:U)[\d._]+__`)

// undoes reports whether a script is one that a migration tool keeps for undoing another.
func undoes(dir, name string) bool {
	if stem, ok := strings.CutSuffix(name, "_down.sql"); ok {
		_, err := os.Stat(filepath.Join(dir, stem+"_up.sql"))
		return err == nil
	}
	return undoPattern.MatchString(name)
}

// scriptsIn lists the scripts under dir in the order that people number them: 2 before 10.
func scriptsIn(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	slices.SortFunc(entries, func(a, b os.DirEntry) int { return natural.Compare(sortKey(a.Name()), sortKey(b.Name())) })
	var files []string
	for _, entry := range entries {
		name, path := entry.Name(), filepath.Join(dir, entry.Name())
		switch {
		case strings.HasPrefix(name, ".") || undoes(dir, name):
		case entry.IsDir() && !IsDumpFolder(path):
			inner, err := scriptsIn(path)
			if err != nil {
				return nil, err
			}
			files = append(files, inner...)
		case entry.IsDir() || record.Ext(name) == ".sql" || record.Ext(name) == ".dump":
			files = append(files, path)
		}
	}
	return files, err
}

// sortKey also follows Flyway, where V1__ comes before V1.1__ and R__ after all.
func sortKey(name string) string {
	if strings.HasPrefix(name, "R__") {
		return "~" + name
	}
	return strings.Replace(name, "__", " ", 1)
}
