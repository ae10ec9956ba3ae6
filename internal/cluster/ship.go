package cluster

import (
	"cmp"
	"context"
	"debug/elf"
	"debug/macho"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/seatrial/seatrial/internal/bundle"
	"github.com/seatrial/seatrial/internal/cache"
	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/runner"
	"github.com/seatrial/seatrial/internal/shard"
	"github.com/seatrial/seatrial/internal/spec"
)

// shipment is all that the pods of a run need.
type shipment struct {
	plan
	parts     []part
	packs     []bundle.Pack
	variables map[string]string
}

// pack builds the project, and lists what is to be sent. It needs neither the cluster nor the bucket.
func (r *Request) pack(ctx context.Context, store *cache.Cache, tests []*spec.Test) (*shipment, error) {
	suite, project := shard.NewSuite(tests), tests[0].Project
	bases, err := runner.Bases(tests, r.Base)
	if err != nil {
		return nil, usage{err}
	}
	r.setBuild(project)
	built, err := runner.Build(ctx, store, suite.Tests)
	if _, broken := errors.AsType[runner.NotStarted](err); err != nil && !broken {
		return nil, usage{err}
	} else if err != nil {
		return nil, err
	}
	s := &shipment{
		Format: format, Engine: r.Engine, Project: project.Dir,
		Jobs: r.Jobs, Repeat: r.Repeat, FailFast: r.FailFast, Sealed: r.Sealed, Trace: r.Trace, Profile: r.Profile, Base: r.Base,
	}
	if s.Dir, _, err = spec.Locate("."); err != nil {
		return nil, err
	}
	needs := needsOf(tests)
	// A pod has its own of these.
	s.Variables = slices.DeleteFunc(append(needs.Variables, r.Env...), func(name string) bool { return name == "PATH" || name == "HOME" || name == "TMPDIR" })
	s.variables = lookUp(s.Variables)

	selection := bundle.Selection{Project: project.Dir, Bin: built.Bin, Named: append(needs.Paths, bases...), Include: r.Include}
	selection.Exclude = slices.Clone(r.Exclude)
	for _, path := range slices.Concat(r.Outputs, []string{store.Root(), r.Kubeconfig, os.Getenv("AWS_SHARED_CREDENTIALS_FILE")}, filepath.SplitList(os.Getenv("KUBECONFIG"))) {
		if located, _, err := spec.Locate(path); err == nil {
			selection.Exclude = append(selection.Exclude, located)
		}
	}
	folders, err := selection.Collect(ctx)
	if err != nil {
		return nil, usage{err}
	}
	for _, f := range folders {
		packs, err := bundle.Group(ctx, store, f.Root, f.Files, bundle.Fine)
		if err != nil {
			return nil, err
		}
		if s.packs = append(s.packs, packs...); f.Root == built.Bin {
			s.Bin = bundle.TreeOf(packs)
		} else {
			s.Folders = append(s.Folders, folder{f.Root, bundle.TreeOf(packs)})
		}
	}
	for _, f := range folders[0].Files {
		if isForeign(f.Path, r.Arch) {
			return nil, usage{fmt.Errorf("the build made %s for another kind of machine than the pods' linux/%s; give cluster.arch or cluster.build", filepath.Base(f.Path), r.Arch)}
		}
	}
	for _, path := range slices.Compact(bases) {
		if isForeign(path, r.Arch) {
			return nil, usage{fmt.Errorf("the base %s is for another kind of machine than the pods' linux/%s", diag.Rel(path), r.Arch)}
		}
	}
	return s, s.split(ctx, store, suite, built, r)
}

// setBuild has a build on another kind of machine make programs for the pods, as far as Go's variables can.
func (r *Request) setBuild(project *spec.Project) {
	if r.Build != nil {
		project.Build = &spec.Build{Command: *r.Build}
	}
	if project.Build != nil && (runtime.GOOS != "linux" || runtime.GOARCH != r.Arch) {
		project.Build.Command = project.Build.WithDefault("GOOS", "linux").WithDefault("GOARCH", r.Arch)
	}
}

// isForeign reports whether a file is a program that no pod can start.
func isForeign(path, arch string) bool {
	if program, err := elf.Open(path); err == nil {
		defer program.Close()
		return program.Machine != map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64}[arch]
	}
	program, err := macho.Open(path)
	if err == nil {
		_ = program.Close()
	}
	return err == nil
}

func needsOf(tests []*spec.Test) (needs spec.Needs) {
	seen, servers := map[*spec.File]bool{nil: true}, map[string]bool{}
	for _, test := range tests {
		for _, file := range []*spec.File{test.File, test.Project.File} {
			if !seen[file] {
				seen[file] = true
				needs.Paths = append(needs.Paths, file.Path)
				needs.Add(file.Needs)
			}
		}
		for _, s := range test.Recorded() {
			path, _ := test.RecordingOf(s)
			needs.Paths = append(needs.Paths, path)
		}
		for _, s := range test.Services {
			servers[s.Bin] = !bundle.Within(s.Bin, test.Project.Dir) // the image has Postgres
		}
	}
	slices.Sort(needs.Variables)
	return spec.Needs{Paths: slices.DeleteFunc(needs.Paths, func(path string) bool { return servers[path] }), Variables: slices.Compact(needs.Variables)}
}

// split gives each shard its tests, and the packs that hold their slices.
func (s *shipment) split(ctx context.Context, store *cache.Cache, suite shard.Suite, built runner.Built, r *Request) error {
	read, packOf := make([][]string, len(suite.Tests)), map[string]string{}
	var files []bundle.File
	for i, test := range suite.Tests {
		read[i] = built.Slices(test)
		for _, path := range read[i] {
			if _, listed := packOf[path]; !listed {
				packOf[path], files = "", append(files, bundle.File{Path: path})
			}
		}
	}
	packs, err := bundle.Group(ctx, store, store.Path(cache.Slices, ""), files, bundle.Fine)
	for _, p := range packs {
		for _, f := range p.Files {
			packOf[f.Path] = p.Hash
		}
	}
	s.packs = append(s.packs, packs...)
	for _, indexes := range suite.Split(min(r.Pods, len(suite.Tests)), r.Durations) {
		var own part
		for _, i := range indexes {
			test := suite.Tests[i]
			file, _ := test.ID()
			own.Tests = append(own.Tests, planned{event.Test{Index: i * r.Repeat, File: diag.Rel(test.File.Path), Line: test.Pos.Line, Name: test.Name, Tags: test.Tags}, file})
			for _, path := range read[i] {
				own.Slices.Packs = append(own.Slices.Packs, packOf[path])
			}
		}
		if own.Slices.Packs = slices.Compact(slices.Sorted(slices.Values(own.Slices.Packs))); own.Tests != nil {
			s.parts = append(s.parts, own)
		}
	}
	s.Shards = len(s.parts)
	return err
}

// mounts returns the outermost of the folders that a pod writes to.
func (s *shipment) mounts() (outermost []string) {
	paths := []string{"/tmp"}
	for _, f := range s.Folders {
		paths = append(paths, f.Root)
	}
	// The working folder need only be there, as it is if it is above another.
	if !bundle.IsSystem(s.Dir) && !slices.ContainsFunc(paths, func(path string) bool { return bundle.Within(path, s.Dir) }) {
		paths = append(paths, s.Dir)
	}
	slices.SortStableFunc(paths, func(a, b string) int { return cmp.Compare(len(a), len(b)) })
	for _, path := range paths {
		if !slices.ContainsFunc(outermost, func(dir string) bool { return bundle.Within(path, dir) }) {
			outermost = append(outermost, path)
		}
	}
	return outermost
}
