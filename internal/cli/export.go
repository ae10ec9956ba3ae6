package cli

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/seatrial/seatrial/internal/cache"
	"github.com/seatrial/seatrial/internal/capture"
	"github.com/seatrial/seatrial/internal/feed"
	"github.com/seatrial/seatrial/internal/mask"
	"github.com/seatrial/seatrial/internal/report"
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

// exportFlags say how a command writes out a slice.
type exportFlags struct {
	speed, capture string
	masks          maskFlag
}

func (f *exportFlags) attach(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.speed, "speed", "", "divide the gaps between the records' times by this `factor`")
	f.masks.attach(cmd)
	cmd.Flags().StringVar(&f.capture, "capture", "", "write a capture to this new `folder`, with a file for each topic")
}

// write merges the slice's topics by time, and writes them to out unless the flags name a folder.
func (f *exportFlags) write(ctx context.Context, store *cache.Cache, slice feed.Slice, out io.Writer) (err error) {
	var export capture.Export
	if speed, ok := spec.ParseSpeed(f.speed); ok {
		export.Speed = speed
	} else if f.speed != "" {
		return fmt.Errorf("--speed takes a number from 0.001 to 1e9, and not %q", f.speed)
	}
	if export.Masker, err = f.masks.masker(); err != nil {
		return err
	}
	slice.Replayed = true
	files, err := feed.Cut(ctx, store, []*feed.Slice{&slice})
	if err != nil {
		return err
	}
	for _, notice := range files.Notices {
		fmt.Fprintln(os.Stderr, "note:", report.Printable(notice))
	}
	open := func() (*feed.Stream, error) { return files.Stream(&slice) }
	if f.capture == "" {
		return export.Lines(ctx, open, out)
	}
	_, err = export.Capture(ctx, open, f.capture)
	return err
}
