// Package service is what the kinds of service have in common.
//
// A kind prepares a [Template] once, and starts any number of instances from
// it. Each kind is a folder below this one, and a line in package env.
package service

import (
	"context"
	"fmt"
	"io"

	"github.com/seatrial/seatrial/internal/cache"
	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/sandbox"
	"github.com/seatrial/seatrial/internal/spec"
	"github.com/seatrial/seatrial/internal/table"
)

// Kind is one sort of service.
type Kind interface {
	// Clients returns the programs that come with the service, for commands to use.
	Clients(*spec.Service) ([]string, error)

	// Prepare runs the service's init, unless the result is cached.
	Prepare(context.Context, Host, *spec.Service) (*Template, error)

	// Start starts an instance: fresh or, with a patch, as it was when it was saved.
	Start(ctx context.Context, box *sandbox.Sandbox, t *Template, patch io.Reader) (Instance, error)
}

// Host is what a run lends to the services of one project.
type Host struct {
	Cache    *cache.Cache
	Launcher *sandbox.Launcher
	Bin      string // where the build put its programs
	Path     string // the PATH of commands
}

// Instance is a running database.
type Instance interface {
	// Field returns the value of a reference, such as "url".
	Field(name string) string

	Connect(context.Context) (Session, error)

	// Err reports an instance that has ended by itself.
	Err() error

	// Log returns what it has logged since it was fresh.
	Log() []byte

	// Rewind makes it fresh again. Nothing else may be running in its sandbox.
	Rewind(context.Context) error

	// Save stops it cleanly, and writes how it differs from a fresh one. Rewind starts it again.
	Save(patch io.Writer) error

	// Close frees what the runner holds. Closing the sandbox ends the rest.
	Close()
}

// Session is a connection to a database.
type Session interface {
	// Query runs statements one by one, and returns the result of the last that
	// has one. If none has, the table has no columns. An error that the database
	// raised is a [*Refusal].
	Query(ctx context.Context, sql string, args []table.Cell) (table.Table, error)

	// Describe lists the tables or, given the name of one, its columns.
	Describe(ctx context.Context, name string) (table.Table, error)

	Close()
}

// Refusal is a database's answer to a statement that it will not run.
type Refusal struct {
	Message string
	Code    string // the SQLSTATE, if the database has them
	Detail  string
	Offset  int // of the fault in the SQL, in bytes
}

func (r *Refusal) Error() string {
	text := r.Message
	if r.Code != "" {
		text += " (SQLSTATE " + r.Code + ")"
	}
	if r.Detail != "" {
		text += "\n" + r.Detail
	}
	return text
}

// CheckArgs reports statements that do not take as many arguments as they were given.
func CheckArgs(taken, given int) error {
	if taken == given {
		return nil
	}
	return fmt.Errorf("the SQL takes %s, but args has %d", diag.Count(taken, "argument"), given)
}
