package image

import (
	"archive/tar"
	"bytes"
	"debug/elf"
	"fmt"
	"io"
	"os"
	"path"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
)

type program struct {
	content []byte
	arch    string
	loader  string // which the base must have, unless it is ""
}

func readProgram(file string) (p program, err error) {
	if file == "" {
		if file, err = os.Executable(); err != nil {
			return p, err
		}
	}
	if p.content, err = os.ReadFile(file); err != nil {
		return p, err
	}
	parsed, err := elf.NewFile(bytes.NewReader(p.content))
	if err == nil {
		p.arch = map[elf.Machine]string{elf.EM_X86_64: "amd64", elf.EM_AARCH64: "arm64"}[parsed.Machine]
	}
	if p.arch == "" {
		return p, fmt.Errorf("%s is not a program for Linux on amd64 or arm64; give one with --program", file)
	}
	for _, segment := range parsed.Progs {
		if segment.Type == elf.PT_INTERP {
			loader, _ := io.ReadAll(segment.Open())
			p.loader = string(bytes.TrimRight(loader, "\x00"))
		}
	}
	return p, nil
}

// checkBase finds now what would otherwise fail in every pod.
func (r Recipe) checkBase(base v1.Image, p program) error {
	config, err := base.ConfigFile()
	if err != nil {
		return fmt.Errorf("read %s: %w", r.Base, err)
	} else if config.OS != "linux" || config.Architecture != p.arch {
		return Unfit{fmt.Errorf("%s is for %s/%s, but the program is for linux/%s; give another with --program", r.Base, config.OS, config.Architecture, p.arch)}
	}
	files := mutate.Extract(base)
	defer files.Close()
	hasPostgres, hasLoader := r.NoPostgres, p.loader == ""
	for archive := tar.NewReader(files); !hasPostgres || !hasLoader; {
		header, err := archive.Next()
		switch {
		case err == io.EOF && !hasPostgres:
			return Unfit{fmt.Errorf("%s has no Postgres server; choose another base, or give --no-postgres", r.Base)}
		case err == io.EOF:
			return Unfit{fmt.Errorf("%s lacks %s, which the program needs; build seatrial with CGO_ENABLED=0, and give it with --program", r.Base, p.loader)}
		case err != nil:
			return fmt.Errorf("read %s: %w", r.Base, err)
		}
		name := path.Base(header.Name)
		hasPostgres, hasLoader = hasPostgres || name == "initdb", hasLoader || name == path.Base(p.loader)
	}
	return nil
}
