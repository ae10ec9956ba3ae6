package command

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/sandbox"
	"github.com/seatrial/seatrial/internal/spec"
	"github.com/seatrial/seatrial/internal/watch"
)

// Environ is all that a program in a sandbox sees unless its env says more,
// so that a developer's own DATABASE_URL never reaches a test.
func Environ(box *sandbox.Sandbox, path string) []string {
	return []string{"PATH=" + path, "HOME=" + box.Home(), "TMPDIR=" + box.Temp(), "TZ=UTC", "LANG=C.UTF-8"}
}

// Expand fills in a command's references, and adds its env to environ.
func Expand(c spec.Command, environ []string, resolve spec.Resolver) sandbox.Command {
	expanded := sandbox.Command{Dir: c.Dir, Env: environ}
	for _, arg := range c.Args {
		expanded.Args = append(expanded.Args, arg.Expand(resolve))
	}
	for _, variable := range c.Env {
		expanded.Env = WithVariable(expanded.Env, variable.Name, variable.Value.Expand(resolve))
	}
	return expanded
}

// WithVariable returns a copy of environ with one variable set.
func WithVariable(environ []string, name, value string) []string {
	others := slices.DeleteFunc(slices.Clone(environ), func(v string) bool { return strings.HasPrefix(v, name+"=") })
	return append(others, name+"="+value)
}

// Files returns the program that a command runs, or "", and then the files
// and the programs that the words of its arguments name.
func Files(c spec.Command, path, bin string) []string {
	expanded := Expand(c, []string{"PATH=" + path}, func(ref spec.Ref) string {
		if ref == spec.BinDir {
			return bin
		}
		return ""
	})
	program, _ := sandbox.LookPath(expanded)
	files := []string{program}
	for _, word := range strings.FieldsFunc(strings.Join(expanded.Args[1:], " "), func(r rune) bool { return strings.ContainsRune(" \n\t=;&|<()\"'", r) }) {
		onPath, _ := sandbox.LookPath(sandbox.Command{Args: []string{word}, Env: expanded.Env, Dir: c.Dir})
		for _, file := range []string{filepath.Join(c.Dir, word), onPath} {
			if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() && watch.IsSource(fs.FileInfoToDirEntry(info)) {
				files = append(files, file)
			}
		}
	}
	return files
}
