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

	// New makes an instance from a template, and starts nothing.
	New(Place, *Template) (Instance, error)
}

// Place is what an environment gives to one of its services.
type Place struct {
	Spec    *spec.Service
	Box     *sandbox.Sandbox
	Port    int
	Path    string // the PATH of commands
	Resolve spec.Resolver
	Proxy   func() []string // the variables that lead a program to the stand-ins

	// Died is called if the instance ends by itself once it is ready.
	Died func(error)
}

// Host is what a run lends to the services of one project.
type Host struct {
	Cache    *cache.Cache
	Launcher *sandbox.Launcher
	Bin      string // where the build put its programs
	Path     string // the PATH of commands
}

// Instance is a service in one environment.
type Instance interface {
	// Field returns the value of a reference, such as "url".
	Field(name string) string

	// Boot starts it for the first time, and returns once it is ready.
	Boot(context.Context) error

	// Rewind makes it fresh and ready again. The programs that used it have been stopped, unless they are kept.
	Rewind(context.Context) error

	// Capture stops it cleanly, and is a [Maker] of a template that has its state.
	Capture(ctx context.Context, files string) (Template, error)

	// Log returns what it has logged since it was fresh.
	Log() []byte

	// Close frees what the runner holds. Closing the sandbox ends the rest.
	Close()
}

// A Switch is an instance that a test can stop, and start again with the state that it had.
type Switch interface {
	Stop() error
	Start(context.Context) error
}

// A Victim is a switch that can also end with no warning.
type Victim interface {
	Switch
	Kill()
}

// A Database is an instance that takes SQL.
type Database interface {
	Connect(context.Context) (Session, error)
}

// Evidence is a database that can be kept when its test fails.
type Evidence interface {
	Database

	// Save stops it cleanly, and writes how it differs from a fresh one. Rewind starts it again.
	Save(patch io.Writer) error

	// Revive is Boot, but as it was when it was saved.
	Revive(ctx context.Context, patch io.Reader) error
}

// Session is a connection to a database.
type Session interface {
	// Query runs statements one by one, and returns the result of the last that
	// has one. If none has, the table has no columns. An error that the database
	// raised is a [*Refusal].
	Query(ctx context.Context, sql string, args []table.Cell) (table.Table, error)

	// Stream is Query for a result of any size.
	Stream(ctx context.Context, sql string, args []table.Cell, result *table.Spool) error

	// Insert adds rows to a table, whose name is SQL. Each cell must be of its column's type.
	Insert(ctx context.Context, name string, rows table.Source) error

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

// ResetError reports a kept service whose own reset failed. Replacing its environment would hide that.
type ResetError struct{ Err error }

func (e *ResetError) Error() string { return e.Err.Error() }
func (e *ResetError) Unwrap() error { return e.Err }
