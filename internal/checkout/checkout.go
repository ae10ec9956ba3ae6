// Package checkout puts a revision of a git repository in a folder of its own.
//
// That folder is a repository too, so a build may ask git for its version. It
// borrows the user's objects and writes nothing to their repository: no
// worktree, no ref, no index and no hook.
package checkout

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Revision is a commit of the repository whose working tree is Root.
type Revision struct{ Root, Commit string }

// Resolve finds the commit that a name stands for in the repository that holds dir.
func Resolve(ctx context.Context, dir, name string) (Revision, error) {
	root, err := git(ctx, dir, "rev-parse", "--show-toplevel")
	if err != nil {
		return Revision{}, fmt.Errorf("the revision %q needs a git repository: %w", name, err)
	}
	if root, err = filepath.EvalSymlinks(root); err != nil {
		return Revision{}, err
	}
	commit, err := git(ctx, root, "rev-parse", "--verify", "--quiet", "--end-of-options", name+"^{commit}")
	if err != nil {
		hint := ""
		if shallow, _ := git(ctx, root, "rev-parse", "--is-shallow-repository"); shallow == "true" {
			hint = "; this clone is shallow, so it may have to be fetched"
		}
		return Revision{}, fmt.Errorf("unknown revision %q%s", name, hint)
	}
	return Revision{root, commit}, nil
}

// Into writes the revision's files, and those of the submodules that the user has, to an empty folder.
func (r Revision) Into(ctx context.Context, dir string) error {
	about, err := git(ctx, r.Root, "rev-parse", "--show-object-format", "--path-format=absolute", "--git-common-dir")
	if err != nil {
		return err
	}
	format, common, _ := strings.Cut(about, "\n")
	if _, err := git(ctx, dir, "init", "--quiet", "--template=", "--object-format="+format); err != nil {
		return err
	}
	own := filepath.Join(dir, ".git")
	if err := os.WriteFile(filepath.Join(own, "objects", "info", "alternates"), []byte(filepath.Join(common, "objects")+"\n"), 0o644); err != nil {
		return err
	}
	if shallow, err := os.ReadFile(filepath.Join(common, "shallow")); err == nil {
		_ = os.WriteFile(filepath.Join(own, "shallow"), shallow, 0o644) // only git log needs it
	}
	if tags, err := git(ctx, r.Root, "for-each-ref", "--format=%(objectname) %(refname)", "refs/tags"); err == nil && tags != "" {
		_ = os.WriteFile(filepath.Join(own, "packed-refs"), []byte(tags+"\n"), 0o644) // only git describe needs them
	}
	_, err = git(ctx, dir, "-c", "core.hooksPath="+os.DevNull, "-c", "core.fsmonitor=false", "-c", "lfs.storage="+filepath.Join(common, "lfs"), "checkout", "--quiet", "--detach", r.Commit)
	if err != nil {
		return err
	}
	return r.submodules(ctx, dir)
}

func (r Revision) submodules(ctx context.Context, dir string) error {
	if _, err := os.Stat(filepath.Join(dir, ".gitmodules")); errors.Is(err, os.ErrNotExist) {
		return nil
	}
	entries, err := git(ctx, dir, "ls-files", "--stage", "-z")
	for entry := range strings.SplitSeq(entries, "\x00") {
		about, path, _ := strings.Cut(entry, "\t")
		if fields := strings.Fields(about); len(fields) > 1 && fields[0] == "160000" {
			if _, absent := os.Stat(filepath.Join(r.Root, path, ".git")); absent == nil {
				err = errors.Join(err, Revision{filepath.Join(r.Root, path), fields[1]}.Into(ctx, filepath.Join(dir, path)))
			}
		}
	}
	return err
}

// Git sets these for its hooks. They would lead every command to the user's repository.
var hookVariables = []string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX"}

func git(ctx context.Context, dir string, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	cmd.Env = slices.DeleteFunc(cmd.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(hookVariables, name)
	})
	out, err := cmd.Output()
	if err != nil && stderr.Len() > 0 {
		err = errors.New("git: " + strings.TrimPrefix(strings.TrimSpace(stderr.String()), "fatal: "))
	}
	return strings.TrimSuffix(string(out), "\n"), err
}
