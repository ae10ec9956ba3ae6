// Package image makes the image that a cluster's pods run: a base, and one layer with seatrial.
//
// The same base and program always give the same digest. A registry's
// credentials come from Docker's configuration file, but Docker is not needed.
package image

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/google/renameio/v2"
)

const programDir = "/usr/local/bin"

// Recipe says what to make an image of, and where to put it.
type Recipe struct {
	Base, Name string
	Output     string // a file, in place of the registry
	Program    string // in place of this one
	NoPostgres bool
}

// Unfit is a fault in the recipe.
type Unfit struct{ error }

// Make returns the name that pods can use.
func (r Recipe) Make(ctx context.Context) (string, error) {
	tag, err := name.NewTag(r.Name)
	if err != nil {
		return "", Unfit{fmt.Errorf("%q is not the name of an image: %w", r.Name, err)}
	} else if r.Output == "" && !namesRegistry(r.Name) {
		return "", Unfit{fmt.Errorf("%s names no registry to push to; give its host, or --output FILE", r.Name)}
	}
	program, err := readProgram(r.Program)
	if err != nil {
		return "", Unfit{err}
	}
	options := []remote.Option{remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain)}
	base, err := r.base(append(options, remote.WithPlatform(v1.Platform{OS: "linux", Architecture: program.arch})))
	if err == nil {
		err = r.checkBase(base, program)
	}
	if err != nil {
		return "", err
	}
	made, err := extend(base, program.content)
	if err != nil {
		return "", err
	} else if r.Output != "" {
		return r.Name, save(r.Output, tag, made)
	}
	if err := remote.Write(tag, made, options...); err != nil {
		return "", fmt.Errorf("push %s: %w", r.Name, err)
	}
	digest, err := made.Digest()
	return r.Name + "@" + digest.String(), err
}

// namesRegistry keeps a mistyped file from becoming a request to a registry that the user never named.
func namesRegistry(image string) bool {
	host, _, hasPath := strings.Cut(image, "/")
	return hasPath && !strings.HasPrefix(host, ".") && (strings.ContainsAny(host, ".:") || host == "localhost")
}

func (r Recipe) base(options []remote.Option) (v1.Image, error) {
	if _, err := os.Stat(r.Base); err == nil {
		base, err := tarball.ImageFromPath(r.Base, nil)
		if err != nil {
			return nil, Unfit{fmt.Errorf("%s is not one image as docker save writes it: %w", r.Base, err)}
		}
		return base, nil
	}
	ref, err := name.ParseReference(r.Base)
	if err != nil || !namesRegistry(r.Base) {
		return nil, Unfit{fmt.Errorf("--base: %s is not a file, nor an image with its registry, such as registry.example.com/postgres:17", r.Base)}
	}
	base, err := remote.Image(ref, options...)
	if err != nil {
		return nil, fmt.Errorf("pull %s: %w", r.Base, err)
	}
	return base, nil
}

func extend(base v1.Image, program []byte) (v1.Image, error) {
	var content bytes.Buffer
	archive := tar.NewWriter(&content)
	err := archive.WriteHeader(&tar.Header{Name: programDir[1:] + "/seatrial", Mode: 0o755, Size: int64(len(program))})
	_, unwritten := archive.Write(program)
	kind, unknown := base.MediaType()
	if err := errors.Join(err, unwritten, archive.Close(), unknown); err != nil {
		return nil, err
	}
	// A runtime refuses an image that mixes Docker's types with OCI's.
	layerKind := types.DockerLayer
	if kind == types.OCIManifestSchema1 {
		layerKind = types.OCILayer
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content.Bytes())), nil }
	layer, err := tarball.LayerFromOpener(open, tarball.WithMediaType(layerKind), tarball.WithCompressedCaching)
	if err != nil {
		return nil, err
	}
	made, err := mutate.Append(base, mutate.Addendum{Layer: layer, History: v1.History{CreatedBy: "seatrial image"}})
	if err != nil {
		return nil, err
	}
	file, err := made.ConfigFile()
	if err != nil {
		return nil, err
	}
	return mutate.Config(made, configure(*file.Config.DeepCopy()))
}

// configure drops what the base says of its own server.
func configure(c v1.Config) v1.Config {
	path := ""
	c.Env = slices.DeleteFunc(c.Env, func(variable string) bool {
		value, isPath := strings.CutPrefix(variable, "PATH=")
		if isPath {
			path = value
		}
		return isPath
	})
	if path = cmp.Or(path, "/usr/bin:/bin"); !slices.Contains(strings.Split(path, ":"), programDir) {
		path = programDir + ":" + path
	}
	c.Env, c.Entrypoint = append(c.Env, "PATH="+path), []string{programDir + "/seatrial"}
	c.Cmd, c.Volumes, c.ExposedPorts, c.Healthcheck, c.StopSignal = nil, nil, nil, nil, ""
	return c
}

func save(path string, tag name.Tag, made v1.Image) error {
	file, err := renameio.NewPendingFile(path, renameio.WithPermissions(0o644))
	if err != nil {
		return err
	}
	defer func() { _ = file.Cleanup() }()
	if err := tarball.Write(tag, made, file); err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	return file.CloseAtomicallyReplace()
}
