package image

import (
	"archive/tar"
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

func ok[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func pushBase(t *testing.T, ref, arch, file string) {
	var content bytes.Buffer
	archive := tar.NewWriter(&content)
	err := errors.Join(archive.WriteHeader(&tar.Header{Name: file}), archive.Close())
	config := &v1.ConfigFile{OS: "linux", Architecture: arch, Config: v1.Config{Env: []string{"PATH=/pg/bin", "LANG=C"}, Cmd: []string{"postgres"}}}
	layer := ok(tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content.Bytes())), nil }))
	base := ok(mutate.AppendLayers(ok(mutate.ConfigFile(empty.Image, config)), layer))
	if err := errors.Join(err, remote.Write(ok(name.ParseReference(ref)), base)); err != nil {
		t.Fatal(err)
	}
}

// The test cluster runs a real image. This one has only the header of a program.
func TestImageIsTheBaseAndTheProgram(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("HOME", dir)
	t.Setenv("DOCKER_CONFIG", dir)
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	host := strings.TrimPrefix(server.URL, "http://")
	pushBase(t, host+"/postgres", "amd64", "pg/bin/initdb")
	pushBase(t, host+"/arm", "arm64", "pg/bin/initdb")
	pushBase(t, host+"/bare", "amd64", "bin/sh")
	header := ok(binary.Append(nil, binary.LittleEndian, elf.Header64{Ident: [16]byte{0x7f, 'E', 'L', 'F', 2, 1, 1}, Machine: uint16(elf.EM_X86_64), Version: 1}))
	recipe := Recipe{Base: host + "/postgres", Name: host + "/runner:1", Program: filepath.Join(dir, "seatrial")}
	if err := os.WriteFile(recipe.Program, header, 0o755); err != nil {
		t.Fatal(err)
	}

	pushed := ok(recipe.Make(t.Context()))
	if again := ok(recipe.Make(t.Context())); again != pushed || !strings.Contains(pushed, "/runner:1@sha256:") {
		t.Errorf("the same recipe gave %s and %s", pushed, again)
	}
	toFile := recipe
	toFile.Output = filepath.Join(dir, "image.tar")
	ok(toFile.Make(t.Context()))
	for _, made := range []v1.Image{ok(remote.Image(ok(name.ParseReference(pushed)))), ok(tarball.ImageFromPath(toFile.Output, nil))} {
		var files []string
		archive := tar.NewReader(mutate.Extract(made))
		for file, err := archive.Next(); err != io.EOF; file, err = archive.Next() {
			files = append(files, ok(file, err).Name+" "+file.FileInfo().Mode().String())
		}
		config := ok(made.ConfigFile()).Config
		if !slices.Equal(files, []string{"usr/local/bin/seatrial -rwxr-xr-x", "pg/bin/initdb ----------"}) ||
			!slices.Equal(config.Env, []string{"LANG=C", "PATH=/usr/local/bin:/pg/bin"}) || config.Cmd != nil {
			t.Errorf("the image has %q and %+v", files, config)
		}
	}

	for want, spoil := range map[string]func(*Recipe){
		"has no Postgres server":     func(r *Recipe) { r.Base = host + "/bare" },
		"is for linux/arm64":         func(r *Recipe) { r.Base = host + "/arm" },
		"NAME_UNKNOWN":               func(r *Recipe) { r.Base = host + "/absent" },
		"is not a file":              func(r *Recipe) { r.Base = "base.tar" },
		"is not one image":           func(r *Recipe) { r.Base = r.Program },
		"names no registry":          func(r *Recipe) { r.Name = "runner:1" },
		"is not a program for Linux": func(r *Recipe) { r.Program = toFile.Output },
	} {
		spoiled := recipe
		spoil(&spoiled)
		if _, err := spoiled.Make(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}
