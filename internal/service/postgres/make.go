package postgres

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"

	"github.com/seatrial/seatrial/internal/command"
	"github.com/seatrial/seatrial/internal/service"
	"github.com/seatrial/seatrial/internal/spec"
)

// maker makes the layers of a service's template.
type maker struct {
	host    service.Host
	service *spec.Service
	bin     string
}

// A layer is made only if it is asked for, and then only if it is not cached.
type layer func() (*service.Template, error)

// work turns a server with no files into a stopped one with the files of a layer.
type work func(context.Context, *server) error

func (m maker) layer(ctx context.Context, key string, do work) layer {
	return func() (*service.Template, error) {
		return m.host.Template(ctx, m.service.Name, key, func(files string) (service.Template, error) {
			t := service.Template{Kind: spec.Postgres, Name: m.service.Name, Bin: m.bin, User: m.service.User, Database: m.service.Database}
			box, err := m.host.Launcher.Start()
			if err != nil {
				return t, err
			}
			defer box.Close()
			port, err := box.Port(usualPort)
			if err != nil {
				return t, err
			}
			s, err := newServer(service.Place{Box: box, Port: port}, &t)
			if err != nil {
				return t, err
			}
			defer s.Close()
			if err := do(ctx, s); err != nil {
				return t, err
			}
			return t, service.CopyFiles(s.data().Outside, files, false)
		})
	}
}

func (m maker) initdb(ctx context.Context, s *server) error {
	s.Password = rand.Text()
	password := s.state.Join("password")
	if err := os.WriteFile(password.Outside, []byte(verifier(s.Password)), 0o644); err != nil {
		return err
	}
	var log command.Log
	initdb := s.command("initdb", "--pgdata", s.data().Inside, "--username", superuser, "--pwfile", password.Inside, "--auth", "trust",
		"--encoding", "UTF8", "--locale", cmp.Or(m.service.Locale, defaultLocale()), "--wal-segsize", "1", "--no-sync")
	if exit, err := command.Run(ctx, s.box, command.Job{Command: initdb, Stderr: &log}); err != nil {
		return err
	} else if exit.Code != 0 {
		return fmt.Errorf("initdb %s\n%s", exit, log.Last())
	}
	version, err := os.ReadFile(s.data().Join("PG_VERSION").Outside)
	s.Version, _ = strconv.Atoi(strings.TrimSpace(string(version)))
	return err
}

// verifier is a password as the server stores it. It has one round, not
// thousands: each connection pays for them, and the password is random.
func verifier(password string) string {
	salt := []byte(rand.Text())
	salted, _ := pbkdf2.Key(sha256.New, password, salt, 1, sha256.Size)
	sign := func(text string) []byte {
		mac := hmac.New(sha256.New, salted)
		mac.Write([]byte(text))
		return mac.Sum(nil)
	}
	stored, encode := sha256.Sum256(sign("Client Key")), base64.StdEncoding.EncodeToString
	return "SCRAM-SHA-256$1:" + encode(salt) + "$" + encode(stored[:]) + ":" + encode(sign("Server Key"))
}

// fill runs the steps of init from first up to end.
func (m maker) fill(below layer, first, end int) work {
	return func(ctx context.Context, s *server) error {
		base, err := below()
		if err != nil {
			return err
		}
		s.Version, s.Password = base.Version, base.Password
		if err := s.clone(base.Image); err != nil {
			return err
		}
		if err := s.configure(m.service.Settings); err != nil {
			return err
		}
		if err := s.start(ctx); err != nil {
			return err
		}
		if first == 0 {
			err = m.createDatabase(ctx, s)
		}
		for _, step := range m.service.Init[first:end] {
			if err == nil {
				err = m.run(ctx, s, step)
			}
		}
		if err == nil && end == len(m.service.Init) {
			err = s.finish(ctx)
		}
		if err != nil {
			return cmp.Or(s.Err(), err)
		}
		return s.stop(syscall.SIGINT)
	}
}

func (m maker) run(ctx context.Context, s *server, step spec.Init) error {
	if step.Command == nil {
		return s.load(ctx, step.File)
	}
	if err := s.admit(ctx); err != nil {
		return err
	}
	return m.host.RunInit(ctx, s.box, *step.Command, s.Field)
}
