package step

import (
	"context"
	"time"

	"github.com/seatrial/seatrial/internal/feed"
	"github.com/seatrial/seatrial/internal/spec"
)

// oneByOne is the sink of an experiment that chooses among the requests of a feed. Each is answered before the next goes.
type oneByOne struct {
	ctx   context.Context
	trial *Trial
	feed  *spec.Feed
}

func (t *Trial) choosesRequests() bool { return t.Experiment != nil && t.Experiment.Request != nil }

func (o oneByOne) Send(m *feed.Message, due time.Time) error {
	return o.trial.Experiment.Request(m, func() error {
		own, err := o.trial.httpSink(o.ctx, o.feed, nil)
		if err != nil {
			return err
		}
		defer own.Close()
		if err = own.Send(m, due); err == nil {
			_, err = own.Finish()
		}
		return err
	})
}

func (oneByOne) Flush() error               { return nil }
func (oneByOne) Finish() (time.Time, error) { return time.Now(), nil }
func (oneByOne) Held() time.Duration        { return 0 }
func (oneByOne) Close()                     {}
