package bundle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/diag"
)

// Selection says which files of a machine go with a project.
type Selection struct {
	Project string
	Bin     string   // the build's programs
	Named   []string // go wherever they are, even if git ignores them
	Include []string // patterns, whose matches count as named
	Exclude []string // patterns, whose matches never go
}

// Folder is files that are unpacked together.
type Folder struct {
	Root  string
	Files []File
}

// Files with these names hold credentials or the state of tools, and go only if they are named.
var private = []string{
	".git", ".seatrial", ".env", ".env.*", ".envrc", ".netrc", ".npmrc", ".pypirc", ".pgpass", ".git-credentials", ".aws", ".ssh", ".kube", ".docker",
	"id_rsa", "id_ecdsa", "id_ed25519", "kubeconfig", "kubeconfig.*", "*.kubeconfig", ".terraform", "*.tfstate", "*.tfstate.*", "*.tfvars", "gha-creds-*.json",
}

// Within reports whether path is dir, or is under it.
func Within(path, dir string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}

// IsSystem reports whether a path is for the image to provide.
func IsSystem(path string) bool {
	in := func(dirs ...string) bool {
		return slices.ContainsFunc(dirs, func(dir string) bool { return Within(path, dir) })
	}
	return in("/usr", "/etc", "/bin", "/sbin", "/lib", "/lib64", "/proc", "/sys", "/dev", "/run") && !in("/usr/src", "/usr/local/src")
}

func isFile(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

type collector struct {
	Selection
	ctx      context.Context
	ignored  map[string]bool
	excluded map[string]bool
	files    map[string]File
	above    []string // the targets of the links being followed
}

// Collect returns what git does not ignore of the project, and all that is named. Bin is first, and the project second.
func (s Selection) Collect(ctx context.Context) ([]Folder, error) {
	c := collector{Selection: s, ctx: ctx, ignored: map[string]bool{}, excluded: map[string]bool{}, files: map[string]File{}}
	for _, pattern := range s.Exclude {
		for _, path := range s.matches(pattern) {
			c.excluded[path] = true
		}
	}
	named := slices.Clone(s.Named)
	for _, pattern := range s.Include {
		if matches := s.matches(pattern); matches != nil {
			named = append(named, matches...)
		} else {
			return nil, fmt.Errorf("nothing matches %s, which cluster.include names", diag.Rel(pattern))
		}
	}
	err := cmp.Or(c.add(s.Bin, false), c.add(s.Project, true))
	slices.Sort(named)
	roots := []string{s.Bin, s.Project}
	for _, path := range slices.Compact(named) {
		info, missing := os.Stat(path)
		switch {
		case err != nil || missing != nil || c.isExcluded(path): // what needs it says that it is missing
		case Within(path, s.Project):
			err = c.addNamed(path)
		case !IsSystem(path):
			if err = c.add(path, false); !info.IsDir() || c.files[path].Link != "" {
				path = filepath.Dir(path)
			}
			roots = append(roots, path)
		}
	}
	if err == nil && slices.Contains(roots, "/") {
		err = errors.New("a file directly in / cannot be put in a pod; move the project and its data to a folder")
	}
	return c.byRoot(roots), err
}

// matches does not take the name of the project's folder for a pattern.
func (s Selection) matches(pattern string) []string {
	if isFile(pattern) {
		return []string{pattern}
	}
	if rest, inside := strings.CutPrefix(pattern, s.Project); inside {
		pattern = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace(s.Project) + rest
	}
	matches, _ := filepath.Glob(pattern)
	return matches
}

func (c *collector) isExcluded(path string) bool {
	for ; len(c.excluded) > 0 && path != "/"; path = filepath.Dir(path) {
		if c.excluded[path] {
			return true
		}
	}
	return false
}

// noteIgnored asks the repository that holds dir, if one does. A folder that is ignored as a whole goes as a whole.
func (c *collector) noteIgnored(dir string) error {
	inRepository := false
	for above := dir; above != "/"; above = filepath.Dir(above) {
		inRepository = inRepository || isFile(filepath.Join(above, ".git"))
	}
	if !inRepository || exec.CommandContext(c.ctx, "git", "-C", dir, "check-ignore", "--quiet", dir).Run() == nil && !isFile(filepath.Join(dir, ".git")) {
		return nil
	}
	var complaint strings.Builder
	git := exec.CommandContext(c.ctx, "git", "-C", dir, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
	git.Stderr = &complaint
	list, err := git.Output()
	if err != nil {
		return fmt.Errorf("what git ignores is not uploaded, but git cannot say what that is: %w\n%s", err, &complaint)
	}
	for name := range strings.FieldsFuncSeq(string(list), func(r rune) bool { return r == 0 }) {
		c.ignored[filepath.Join(dir, name)] = true
	}
	return nil
}

// addNamed stops at a link that stays one, as what it leads to goes with it.
func (c *collector) addNamed(path string) error {
	for above := filepath.Dir(path); Within(above, c.Project) && above != c.Project; above = filepath.Dir(above) {
		if info, err := os.Lstat(above); err == nil && info.Mode().Type() == fs.ModeSymlink {
			if target, _ := filepath.EvalSymlinks(above); c.staysLink(target) {
				path = above
			}
		}
	}
	if f, added := c.files[path]; added && f.mode.IsRegular() && f.Link == "" {
		return nil
	}
	return c.add(path, false)
}

func (c *collector) staysLink(target string) bool {
	return target == "" || Within(target, c.Project) || Within(c.Project, target) || IsSystem(target)
}

// addLink keeps a link as one. If it is named, so is what it leads to.
func (c *collector) addLink(path, target string, follow bool) error {
	link, err := os.Readlink(path)
	if target != "" && !Within(path, c.Project) {
		link = target // the build's folder is elsewhere in a pod
	}
	if c.files[path] = (File{Path: path, Link: link}); err == nil && follow && Within(target, c.Project) && target != c.Project {
		return c.add(target, false)
	}
	return err
}

// add leaves out what git ignores if it is sparing.
func (c *collector) add(path string, sparing bool) error {
	info, err := os.Lstat(path)
	if err == nil && info.Mode().Type() == fs.ModeSymlink {
		target, _ := filepath.EvalSymlinks(path)
		circular := slices.Contains(c.above, target)
		c.above = append(c.above, target)
		defer func() { c.above = c.above[:len(c.above)-1] }()
		if circular || c.staysLink(target) {
			return c.addLink(path, target, !circular && !sparing)
		}
		info, err = os.Stat(path)
	}
	if err != nil || !info.IsDir() && !info.Mode().IsRegular() {
		return err
	}
	if c.files[path] = (File{Path: path, mode: info.Mode()}); !info.IsDir() {
		return nil
	}
	entries, err := os.ReadDir(path)
	if err == nil && sparing && (path == c.Project || isFile(filepath.Join(path, ".git"))) {
		err = c.noteIgnored(path)
	}
	for _, entry := range entries {
		inner := filepath.Join(path, entry.Name())
		isPrivate := slices.ContainsFunc(private, func(pattern string) bool {
			matched, _ := filepath.Match(pattern, entry.Name())
			return matched
		})
		if err == nil && !isPrivate && !c.excluded[inner] && (!sparing || !c.ignored[inner]) {
			err = c.add(inner, sparing)
		}
	}
	return err
}

// byRoot gives each file to the first root that holds it.
func (c *collector) byRoot(roots []string) (folders []Folder) {
	for _, root := range roots {
		if !slices.ContainsFunc(folders, func(f Folder) bool { return Within(root, f.Root) }) || root == c.Project {
			folders = append(folders, Folder{Root: root})
		}
	}
	for _, path := range slices.Sorted(maps.Keys(c.files)) {
		if i := slices.IndexFunc(folders, func(f Folder) bool { return Within(path, f.Root) }); i >= 0 && path != folders[i].Root {
			folders[i].Files = append(folders[i].Files, c.files[path])
		}
	}
	return folders
}
