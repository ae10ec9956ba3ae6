package feed

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"time"
)

// merge reads the parts of a slice, one for each topic, as one stream.
type merge struct {
	slice *Slice
	parts []string
	out   *output
}

// run writes each distinct header and then the records or, for a slice that is replayed, only its survey.
func (m merge) run(ctx context.Context) error {
	s, err := openStream(m.slice, m.parts)
	if err != nil {
		return err
	}
	defer s.Close()
	if m.slice.Replayed {
		return m.survey(ctx, s)
	}
	w := newWriter(s.Header, 1)
	var line []byte
	for n := 0; s.Next() && (n%4096 > 0 || ctx.Err() == nil && !w.failed.Load()); n++ {
		line = s.Message().AppendLine(line[:0])
		w.write(m.out, line)
	}
	w.finish(m.out)
	return cmp.Or(w.close(), context.Cause(ctx), s.Err())
}

// Survey is what is known of a replay before it starts.
type Survey struct {
	Messages    int64
	First, Last Time
	SteppedBack int64
}

// Length is how long the replay takes at a speed. At 0, which is flat out, that is not known.
func (s Survey) Length(speed float64) time.Duration {
	if speed == 0 {
		return 0
	}
	return scale(s.Last-s.First, speed)
}

func scale(span Time, speed float64) time.Duration {
	const century = 100 * 365 * 24 * time.Hour
	return time.Duration(min(float64(uint64(span))/speed, float64(century)))
}

func (m merge) survey(ctx context.Context, s *Stream) error {
	var survey Survey
	for ; s.Next() && (survey.Messages%4096 > 0 || ctx.Err() == nil); survey.Messages++ {
		if survey.Last = s.Message().Time; survey.Messages == 0 {
			survey.First = survey.Last
		}
	}
	survey.SteppedBack = s.steppedBack
	text, err := json.Marshal(survey)
	return cmp.Or(context.Cause(ctx), s.Err(), err, os.WriteFile(m.out.path, text, 0o600))
}
