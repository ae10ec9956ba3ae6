package runner

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/env"
	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/secret"
	"github.com/seatrial/seatrial/internal/service/standin"
	"github.com/seatrial/seatrial/internal/spec"
	"github.com/seatrial/seatrial/internal/tap/recording"
)

// What --record may be.
const (
	RecordAll   = "all"
	RecordStale = "stale" // and what has never been recorded
)

// recordings is the files that the tests of a run play, and what they record.
type recordings struct {
	mode  string
	files map[string]*recording.File
	tapes map[string]*recording.Tape
	reels map[*spec.Test]reels
	stale map[*spec.Test]error

	mu    sync.Mutex
	takes map[string][]take // by path
}

type reels map[string]*standin.Reel // by service

// take is what one run of a test recorded. If it did not pass, it has no sections.
type take struct {
	test     *spec.Test
	service  *spec.Service
	sections []*recording.Section
}

// CheckRecordings reads the recordings that tests would play.
func CheckRecordings(tests []*spec.Test) error {
	return newRecordings("").load(tests)
}

func rulesOf(test *spec.Test, s *spec.Service) recording.Rules {
	r := s.StandIn.Recording
	return recording.Rules{Mask: r.Mask, Secrets: r.Secrets, Reveal: r.Reveal, Repeat: r.Repeat, Env: test.Secrets}
}

func newRecordings(mode string) *recordings {
	return &recordings{mode: mode, files: map[string]*recording.File{}, tapes: map[string]*recording.Tape{}, reels: map[*spec.Test]reels{},
		stale: map[*spec.Test]error{}, takes: map[string][]take{}}
}

func (rs *recordings) load(tests []*spec.Test) error {
	var faults []error
	for _, test := range tests {
		for _, s := range test.Recorded() {
			if test.Skip == "" {
				faults = append(faults, rs.add(test, s))
			}
		}
	}
	if faults = slices.DeleteFunc(faults, func(err error) bool { return err == nil }); rs.mode != "" && len(rs.reels) == 0 && len(faults) == 0 {
		return errors.New("--record is given, but none of these tests has a recording among its services")
	}
	return spec.JoinFaults(faults)
}

func (rs *recordings) add(test *spec.Test, s *spec.Service) (err error) {
	path, section := test.RecordingOf(s)
	for _, other := range test.Recorded() {
		if otherPath, _ := test.RecordingOf(other); other.Name < s.Name && otherPath == path && rs.mode != "" {
			return s.Pos.Errorf("%s and %s would both be recorded in %s; give each its own file", other.Name, s.Name, diag.Rel(path))
		}
	}
	reel := &standin.Reel{Test: section, Shared: s.StandIn.Recording.File != ""}
	canRecord := s.StandIn.URL != nil && rs.mode != ""
	file := rs.files[path]
	if file == nil {
		// A test's own file, if it is broken, is only in the way of a new one.
		if file, err = recording.Load(path); err != nil && (!canRecord || reel.Shared) {
			return err
		} else if err != nil {
			file = &recording.File{Path: path}
		}
		rs.files[path] = file
	}
	if rs.reels[test] == nil {
		rs.reels[test] = reels{}
	}
	rs.reels[test][s.Name] = reel
	recorded, limit := file.Recorded(section), s.StandIn.Recording.MaxAge
	stale := limit > 0 && !recorded.IsZero() && time.Since(recorded) > limit
	if canRecord && (rs.mode == RecordAll || stale || recorded.IsZero()) {
		return nil
	} else if stale {
		rs.stale[test] = s.Pos.Errorf("the recording of %s is older than its max_age\n%s is from %s. To refresh it, add --record=stale.", s.Name, diag.Rel(path), recorded.Format(time.DateOnly))
	}
	key := fmt.Sprint(path, s.Identity(), test.Secrets.List())
	if rs.tapes[key] == nil {
		rs.tapes[key] = recording.NewTape(file, rulesOf(test, s))
	}
	reel.Tape = rs.tapes[key]
	return nil
}

// key is the same for two tests only if their services are told the same as they boot.
func (rs *recordings) key(test *spec.Test) (key string) {
	for _, s := range test.Recorded() {
		switch reel := rs.reels[test][s.Name]; {
		case reel.Tape == nil:
			key += " recording"
		case reel.Shared:
			key += " " + reel.Tape.Path
		default:
			key += " " + reel.Tape.Opening()
		}
	}
	return key
}

func (rs *recordings) begin(test *spec.Test, e *env.Environment) {
	for name, reel := range rs.reels[test] {
		e.Service(name).Deck().Begin(reel)
	}
}

// noteSecrets keeps those that an upstream has been sent, or has issued, out of the reports and logs.
func (rs *recordings) noteSecrets(test *spec.Test, e *env.Environment) {
	var values []secret.Value
	for _, s := range test.Recorded() {
		if rs.reels[test][s.Name].Tape == nil {
			sections, _ := e.Service(s.Name).Deck().Sections("")
			for _, text := range rulesOf(test, s).Learn(sections...) {
				values = append(values, secret.Value{Text: text})
			}
		}
	}
	secret.Note(values...)
}

// keep notes what a test has recorded. A nil environment is a test that did not pass.
func (rs *recordings) keep(test *spec.Test, e *env.Environment) (err error) {
	for _, s := range test.Recorded() {
		reel, t := rs.reels[test][s.Name], take{test: test, service: s}
		if reel == nil || reel.Tape != nil {
			continue
		} else if e != nil {
			if t.sections, err = e.Service(s.Name).Deck().Sections(reel.Test); err != nil {
				return s.Pos.Errorf("%w", err)
			}
			rulesOf(test, s).Redact(t.sections...)
		}
		path, _ := test.RecordingOf(s)
		rs.mu.Lock()
		rs.takes[path] = append(rs.takes[path], t)
		rs.mu.Unlock()
	}
	return nil
}

// write saves each file all of whose tests have passed.
func (rs *recordings) write() (all []event.Recorded, _ error) {
	var errs []error
	for _, path := range slices.Sorted(maps.Keys(rs.takes)) {
		if slices.ContainsFunc(rs.takes[path], func(t take) bool { return t.sections == nil }) {
			continue
		}
		// Another run may have recorded other tests meanwhile.
		file, err := recording.Load(path)
		if err != nil {
			file = rs.files[path]
		}
		recorded := revise(file, rs.takes[path])
		if recorded.Written {
			if err := file.Save(); err != nil {
				errs = append(errs, fmt.Errorf("save %s: %w", recorded.File, err))
				continue
			}
		}
		if recorded.Written || recorded.Exchanges > 0 {
			all = append(all, recorded)
		}
	}
	return all, errors.Join(errs...)
}

func revise(file *recording.File, takes []take) event.Recorded {
	recorded := event.Recorded{File: diag.Rel(file.Path)}
	for _, t := range takes {
		// A second recording on the same day changes nothing but what has drifted.
		renewBefore := time.Now().Truncate(24 * time.Hour)
		if limit := t.service.StandIn.Recording.MaxAge; limit > 0 && limit < 24*time.Hour {
			renewBefore = time.Now()
		}
		_, section := t.test.RecordingOf(t.service)
		revision := file.Revise(section, t.sections, rulesOf(t.test, t.service), renewBefore)
		recorded.Written, recorded.Drift = recorded.Written || revision.Changed, append(recorded.Drift, revision.Drift...)
		recorded.Varying = slices.Compact(slices.Sorted(slices.Values(append(recorded.Varying, revision.Varying...))))
	}
	for _, s := range file.Sections {
		recorded.Exchanges += len(s.Exchanges)
	}
	return recorded
}
