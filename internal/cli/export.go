package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/seatrial/seatrial/internal/cache"
	"github.com/seatrial/seatrial/internal/capture"
	"github.com/seatrial/seatrial/internal/dataset"
	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/feed"
	"github.com/seatrial/seatrial/internal/mask"
	"github.com/seatrial/seatrial/internal/record"
	"github.com/seatrial/seatrial/internal/spec"
)

type maskFlag []string

func (f *maskFlag) attach(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar((*[]string)(f), "mask", nil, "replace the values of this `field` with stand-ins, keyed by $"+mask.Variable)
}

// masker returns nil if nothing is to be masked.
func (f maskFlag) masker() (*mask.Masker, error) {
	if f == nil {
		return nil, nil
	}
	return mask.New([]byte(os.Getenv(mask.Variable)), f)
}

// exportFlags say how to write out a feed.
type exportFlags struct {
	speed, capture string
	topics         []string
	masks          maskFlag
}

func (f *exportFlags) attach(cmd *cobra.Command) {
	cmd.Flags().StringSliceVar(&f.topics, "topic", nil, "only these `topics`")
	cmd.Flags().StringVar(&f.speed, "speed", "", "divide the gaps between the records' times by this `factor`")
	f.masks.attach(cmd)
	cmd.Flags().StringVar(&f.capture, "capture", "", "write a capture to this new `folder`, with a file for each topic")
}

func (f *exportFlags) given() bool { return f.speed != "" || f.capture != "" || f.masks != nil }

// choose returns the sets that a name stands for: one, or the topics of a feed.
func (f *exportFlags) choose(name string, system *spec.Test) (names []string, chosen []*dataset.Set, _ error) {
	all, sets := system.Sets()
	var topics []string
	for i, set := range sets {
		if data, _, _ := strings.Cut(all[i], "."); name != data && name != all[i] && name != data+"."+set.Name {
			continue
		} else if topics = append(topics, set.Name); f.topics == nil || slices.Contains(f.topics, set.Name) {
			names, chosen = append(names, all[i]), append(chosen, set)
		}
	}
	if topics == nil {
		for _, data := range system.Data {
			all = append(all, data.Name)
		}
		return nil, nil, fmt.Errorf("unknown data %q; %s", name, diag.Suggest(name, slices.Compact(slices.Sorted(slices.Values(all)))))
	}
	for _, topic := range f.topics {
		if !slices.Contains(topics, topic) {
			return nil, nil, fmt.Errorf("%s has no topic %q; %s", name, topic, diag.Suggest(topic, topics))
		}
	}
	return names, chosen, nil
}

func topicsOf(sets []*dataset.Set) (topics []feed.Topic) {
	for _, set := range sets {
		topics = append(topics, *cmp.Or(set.Captured, &set.Topic))
	}
	return topics
}

// write merges the sets by time, and writes them to a file unless the flags name a folder.
func (f *exportFlags) write(ctx context.Context, store *cache.Cache, sets []*dataset.Set, path string, format record.Format) (err error) {
	var export capture.Export
	if speed, ok := spec.ParseSpeed(f.speed); ok {
		export.Speed = speed
	} else if f.speed != "" {
		return fmt.Errorf("--speed takes a number from 0.001 to 1e9, and not %q", f.speed)
	}
	if export.Masker, err = f.masks.masker(); err != nil {
		return err
	} else if f.capture != "" && (path != "" || format != "") {
		return errors.New("--capture names the folder to write, so it takes no --output or --format")
	}
	slice := &feed.Slice{Pos: sets[0].Pos, Topics: topicsOf(sets), Replayed: true}
	for _, set := range sets {
		if err = f.check(set, len(sets) > 1, format); err == nil && set.Captured == nil {
			err = set.Make(ctx, store)
		}
		if err != nil {
			return err
		}
	}
	// This finds a bad record before anything is written.
	files, err := feed.Cut(ctx, store, []*feed.Slice{slice})
	if err != nil {
		return err
	}
	open := func() (*feed.Stream, error) { return files.Stream(slice) }
	if f.capture == "" {
		return writeData(cmp.Or(path, "-"), func(w io.Writer) error { return export.Lines(ctx, open, w) })
	}
	summary, err := export.Capture(ctx, open, f.capture)
	if err == nil {
		printCapture(summary)
	}
	return err
}

func (f *exportFlags) check(set *dataset.Set, merged bool, format record.Format) error {
	switch file := filepath.Base(set.Source()); {
	case set.Format == "":
		return set.Pos.Errorf("the name of %s does not tell its format; give the data a format: %s", file, diag.Either(record.Formats))
	case set.Time == "" && (merged || f.speed != "" || f.capture != ""):
		return set.Pos.Errorf("this needs the time of each record in %s; name its field in the data's time key", file)
	case set.Time == feed.TimeField && f.speed != "" && f.capture == "":
		return errors.New("the times of a capture are not in its messages, so --speed needs --capture FOLDER")
	case format != "" && format != set.Format:
		return fmt.Errorf("a merged, sped-up or masked feed keeps the format of its records, and %s is %s", file, set.Format)
	}
	return nil
}
