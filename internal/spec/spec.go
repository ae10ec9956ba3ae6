// Package spec reads project and test files into typed values that keep their positions.
//
// [Load] finds every fault that can be found without running anything, and
// names its place. References to variables, data and the environment are
// filled in as it reads; those to services and folders wait for a [Resolver].
package spec

import (
	"time"

	"github.com/seatrial/seatrial/internal/dataset"
	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/feed"
	"github.com/seatrial/seatrial/internal/secret"
)

// ProjectFile is the name of the file that marks a project's folder.
const ProjectFile = "seatrial.yaml"

// What a project gets unless it says otherwise.
const (
	DefaultTimeout    = time.Minute
	DefaultMaxOutput  = 64_000_000
	DefaultDiskBudget = 2_000_000_000
)

// Project is a folder of tests, with or without a project file.
type Project struct {
	Dir        string
	Build      *Build
	DiskBudget int64

	// These run once, before the first test and after the last.
	BeforeAll, AfterAll *Command

	File    *File // nil without a project file, as are these two without their keys
	Cluster *Cluster
	Notices *Notices

	scope   *scope
	profile mapping
	faults  node
}

// Build makes the programs under test.
type Build struct {
	Command
	Outputs []string
}

// Test is one test, with all that it inherits.
type Test struct {
	Project *Project
	File    *File
	Pos     diag.Pos
	Name    string
	Tags    []string
	Skip    string // the reason, or ""

	Timeout   time.Duration
	MaxOutput int64
	Services  []*Service
	Data      []*Data
	Setup     Setup
	Steps     []*Step

	Secrets *secret.Set    // the values of the environment variables that it uses
	FilesOf []string       // the services whose state folder its steps name
	Needs   []*dataset.Set // whose files must be made before it runs

	Search FaultSearch
	faults node // its own block, or else its group's
	scope  *scope

	Stress     *Stress
	Baselines  []*feed.Slice // see [Test.UnderStress]
	OwnTimeout bool          // so it is not lengthened for the steps
	stress     pair          // of its group

	// Unmet is what stops this test from running, but no other: an
	// environment variable that is not set, say.
	Unmet []error
}

// Setup seeds a running system once, for all the tests that have the same one.
type Setup struct {
	Steps    []*Step
	Identity string
}

// Command is a program with its arguments. A shell string is a command that runs sh.
type Command struct {
	Pos  diag.Pos
	Args []Text
	Env  []Variable
	Dir  string

	// Program is how to speak of it.
	Program string
}

// Variable is an environment variable.
type Variable struct {
	Name  string
	Value Text
}
