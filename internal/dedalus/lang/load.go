package lang

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/diag"
)

const maxFileSize = 16 << 20

// loader reads each file once, however often and by whatever name it is included.
type loader struct {
	program Program
	home    string // the folder of the first file
	seen    []fs.FileInfo
}

// Load reads one or more files as one program.
func Load(paths ...string) (*Program, error) {
	l := loader{home: filepath.Dir(paths[0])}
	for _, path := range paths {
		if err := l.read(path, diag.Pos{}); err != nil {
			return nil, err
		}
	}
	if err := check(&l.program, diag.At(paths[0], 1)); err != nil {
		return nil, err
	}
	return &l.program, nil
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// read adds a file to the program. One that cannot be read is the fault of the place that names it.
func (l *loader) read(path string, named diag.Pos) error {
	source, err := l.source(path)
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		err = failed.Err
	}
	if err != nil {
		return named.Errorf("%s: %w", diag.Rel(path), err)
	}
	p := parser{program: &l.program, include: func(name string, pos diag.Pos) error {
		return l.include(name, filepath.Dir(path), pos)
	}}
	p.open(diag.Rel(path), []byte(lineEnds.Replace(string(source))))
	return p.clauses()
}

// source returns nothing for a file that has been read.
func (l *loader) source(path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("not a plain file")
	case info.Size() > maxFileSize:
		return nil, fmt.Errorf("larger than the limit of %d MiB", maxFileSize>>20)
	case slices.ContainsFunc(l.seen, func(seen fs.FileInfo) bool { return os.SameFile(seen, info) }):
		return nil, nil
	}
	l.seen = append(l.seen, info)
	return os.ReadFile(path)
}

func (l *loader) include(name, dir string, pos diag.Pos) error {
	paths := slices.Compact([]string{filepath.Join(dir, name), filepath.Join(l.home, name)})
	if filepath.IsAbs(name) {
		paths = []string{name}
	}
	for i, path := range paths {
		if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
			return l.read(path, pos)
		}
		paths[i] = diag.Rel(path)
	}
	return pos.Errorf("cannot include %q: there is no %s", name, diag.Either(paths))
}
