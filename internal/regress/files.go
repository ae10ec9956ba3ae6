package regress

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/cache"
	"github.com/seatrial/seatrial/internal/record"
	"github.com/seatrial/seatrial/internal/runner"
	"github.com/seatrial/seatrial/internal/spec"
	"github.com/seatrial/seatrial/internal/step"
	"github.com/seatrial/seatrial/internal/table"
)

// stamps has a stamp for each file under a folder, by its path from there.
type stamps map[string]string

func scan(root string, skips func(path string) bool) stamps {
	found, root := stamps{}, filepath.Clean(root)+"/"
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch skipped := path != root && skips(path); {
		case err != nil: // it is gone
		case skipped && entry.IsDir():
			return filepath.SkipDir
		case !skipped && entry.Type().IsRegular():
			found[strings.TrimPrefix(path, root)] = cache.Stamp(path)
		}
		return nil //nolint:nilerr // see above
	})
	return found
}

// noteFiles copies files: as rows if their name and content are those of a table.
func (d *diff) noteFiles(ctx context.Context, root string, files stamps, notes *step.Notes) error {
	for _, name := range slices.Sorted(maps.Keys(files)) {
		note, path := step.Note{Step: atTheEnd, Name: filePrefix + " " + name}, filepath.Join(root, name)
		if d.ignore.has(shortNames(note.Name)...) {
			continue
		}
		if format := record.FormatOf(path); format != "" {
			rows := table.NewSpool(d.Scratch)
			if records, err := (table.File{Path: path, Format: format}).Records(); err == nil && rows.Fill(ctx, records) == nil {
				note.Rows = rows
				notes.Add(note, rows.Close)
				continue
			}
			rows.Close()
		}
		note.Text = &table.Buffer{Dir: d.Scratch}
		if err := copyFile(note.Text, path); errors.Is(err, fs.ErrNotExist) {
			continue // a service has removed it since
		} else if err != nil {
			return err
		}
		notes.Add(note, note.Text.Close)
	}
	return context.Cause(ctx)
}

func copyFile(to *table.Buffer, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(to, file)
	return cmp.Or(err, to.Flush())
}

// scanProjects looks at the folder of each project. Tests share it, so what they write there is compared for all at once.
func (d *diff) scanProjects(subjects []runner.Subject) map[string]stamps {
	found := map[string]stamps{}
	cacheDir, _ := cache.Dir()
	for _, s := range subjects {
		if s.Test != nil && found[s.Project.Dir] == nil {
			found[s.Project.Dir] = scan(s.Project.Dir, func(path string) bool {
				name := filepath.Base(path)
				return spec.IsIgnored(name) || name == "__pycache__" || filepath.Ext(name) == ".log" || path == cacheDir
			})
		}
	}
	return found
}

// noteWritten notes the files that have changed since an earlier scan.
func (d *diff) noteWritten(ctx context.Context, subjects []runner.Subject, before map[string]stamps) (*runner.Observation, error) {
	o, after := &runner.Observation{}, d.scanProjects(subjects)
	for _, s := range subjects {
		if s.Test == nil || after[s.Project.Dir] == nil {
			continue
		}
		dir := s.Project.Dir
		maps.DeleteFunc(after[dir], func(name, stamp string) bool { return before[dir][name] == stamp })
		if s.Checkout.Dir != "" {
			o.Places = append(o.Places, [2]string{s.Checkout.Dir, s.Checkout.Root})
		}
		if err := d.noteFiles(ctx, dir, after[dir], &o.Notes); err != nil {
			return nil, err
		}
		delete(after, dir)
	}
	return o, nil
}

// filesTrial returns nil if the tests wrote nothing in their projects.
func filesTrial(passes [3]*runner.Observation) *trial {
	first, today, last := passes[0], passes[1], passes[2]
	// A file that is written only if it is missing tells of no noise, and the working tree may have had it.
	first.All = slices.DeleteFunc(first.All, func(n *step.Note) bool { return last.Find(n.Step, n.Name) == nil && today.Find(n.Step, n.Name) == nil })
	for _, note := range first.All {
		if last.Find(note.Step, note.Name) == nil {
			last.All = append(last.All, note)
		}
	}
	if len(today.All)+len(last.All) == 0 {
		return nil
	}
	return &trial{today: today, bases: []*runner.Observation{first, last}}
}
