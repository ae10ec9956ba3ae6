package standin

import (
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/seatrial/seatrial/internal/tap"
	"github.com/seatrial/seatrial/internal/tap/recording"
)

// Reel is what one test has for one recorded service.
type Reel struct {
	Tape   *recording.Tape // nil if it is to be recorded
	Test   string          // its part of a shared file
	Shared bool

	setup []*recording.Exchange // in the reel of a pool, once that has been recorded
}

// A Deck plays or records, from the boot of an environment to the end of one test.
type Deck struct {
	tap.Responder
	player   *recording.Player
	recorder *recording.Recorder
	opening  *Reel
	idle     sync.Once
}

func newDeck(upstream *url.URL, opening *Reel) *Deck {
	d := &Deck{opening: opening}
	if opening.Tape == nil {
		d.recorder = recording.NewRecorder(upstream)
		d.Responder = d.recorder
	} else {
		d.player = recording.NewPlayer(opening.Tape, opening.Shared)
		d.Responder = d.player
	}
	return d
}

// Idle says that the services are ready.
func (d *Deck) Idle() {
	if d.player != nil {
		d.idle.Do(d.player.Idle)
	}
}

// Begin says which test has the environment.
func (d *Deck) Begin(reel *Reel) {
	if d.Idle(); d.player != nil {
		d.player.Begin(reel.Tape, reel.Test)
	} else {
		d.recorder.Begin()
	}
}

func (d *Deck) keepSetup() (err error) {
	if d.recorder != nil {
		d.opening.setup, _, err = d.recorder.Exchanges()
	}
	return err
}

// Sections returns what has been recorded, with its secrets.
func (d *Deck) Sections(test string) ([]*recording.Section, error) {
	boot, own, err := d.recorder.Exchanges()
	// The services booted for the setup too, and mostly asked the same.
	boot = slices.DeleteFunc(boot, func(e *recording.Exchange) bool {
		return slices.ContainsFunc(d.opening.setup, func(earlier *recording.Exchange) bool {
			return earlier.Request.Method == e.Request.Method && earlier.Request.URL == e.Request.URL && earlier.Request.Body == e.Request.Body
		})
	})
	now := time.Now().Truncate(time.Second)
	return []*recording.Section{{Recorded: now, Test: test, Boot: true, Exchanges: slices.Concat(d.opening.setup, boot)}, {Recorded: now, Test: test, Exchanges: own}}, err
}
