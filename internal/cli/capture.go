package cli

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/seatrial/seatrial/internal/capture"
	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/feed"
	"github.com/seatrial/seatrial/internal/report"
)

func captureCommand() *cobra.Command {
	options := capture.Options{Say: func(text string) { fmt.Fprintln(os.Stderr, report.Printable(text)) }}
	var masks maskFlag
	var length time.Duration
	cmd := &cobra.Command{
		Use:   "capture SOURCE... --out FOLDER",
		Short: "Record the traffic of a running system, to replay it in tests",
		Long: "Record a bus (nats://, kafka://, mqtt://), or sit in front of a service (http://, https://, tcp://), until Ctrl-C.\n" +
			"With the folder of a capture as its source, write a masked copy.\n\n" +
			"Exits with 0 if nothing was lost, 2 for bad usage, and 3 if a message was dropped or the capture broke off.",
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, sources []string) (err error) {
			if options.Masker, err = masks.masker(); err != nil {
				return err
			} else if len(sources) == 1 && !strings.Contains(sources[0], "://") {
				return copyCapture(cmd.Context(), sources[0], options)
			} else if length < 0 {
				return errors.New("--for takes a length of time, such as 30s or 8h")
			}
			for _, text := range sources {
				source, err := url.Parse(text)
				if options.Sources = append(options.Sources, source); err != nil {
					return errors.New("a source is not a URL") // which is not shown, as it may hold a password
				}
			}
			return runCapture(cmd.Context(), options, length)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVarP(&options.Dir, "out", "o", "", "write to this new `folder`")
	flags.StringSliceVar(&options.Topics, "topic", nil, "only these `topics` of a bus, in its own wildcards")
	flags.StringVar(&options.Listen, "listen", "", "take the clients of a service at this `port` on loopback")
	flags.BoolVar(&options.Chunks, "chunks", false, "record a TCP stream as it arrives, not by lines")
	flags.DurationVar(&length, "for", 0, "stop after this `time`")
	flags.BoolVar(&options.Off, "off", false, "start switched off")
	masks.attach(cmd)
	_ = cmd.MarkFlagRequired("out")
	cmd.AddCommand(switchCommand("on"), switchCommand("off"))
	return cmd
}

func switchCommand(state string) *cobra.Command {
	return &cobra.Command{
		Use:   state + " FOLDER",
		Short: "Switch " + state + " the capture that is writing to a folder",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return capture.Switch(cmd.Context(), args[0], state == "on")
		},
	}
}

func runCapture(ctx context.Context, options capture.Options, length time.Duration) error {
	if length > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, length)
		defer cancel()
	}
	summary, err := capture.Run(ctx, options)
	if _, invalid := errors.AsType[capture.Invalid](err); invalid {
		return err
	} else if err != nil && summary.Topics == nil {
		return exit{event.ExitUndecided, err}
	}
	errs, total := []error{err}, printCapture(summary)
	if summary.Dropped > 0 {
		errs = append(errs, fmt.Errorf("the capture lacks %s, of which %d could not be masked", diag.Count(int(summary.Dropped), "message"), summary.Opaque))
	}
	if options.Masker != nil && total > 0 && options.Masker.Unused() != nil {
		errs = append(errs, fmt.Errorf("no message had %s; if that is mistyped, the capture holds raw values", strings.Join(options.Masker.Unused(), " or ")))
	}
	if err := errors.Join(errs...); err != nil {
		return exit{event.ExitUndecided, err}
	}
	return nil
}

func printCapture(summary capture.Summary) (total int64) {
	const shown = 20
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for i, topic := range summary.Topics {
		if total += topic.Messages; i < shown {
			_, _ = fmt.Fprintf(table, "%s\t%d\n", report.Printable(topic.Name), topic.Messages)
		}
	}
	_ = table.Flush()
	fmt.Printf("%s on %s, %d dropped\n", diag.Count(int(total), "message"), diag.Count(len(summary.Topics), "topic"), summary.Dropped)
	return total
}

func copyCapture(ctx context.Context, dir string, options capture.Options) error {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return fmt.Errorf("%s is not a URL, such as nats://localhost:4222, or the folder of a capture", dir)
	}
	topics, err := feed.OpenCapture(dir, feed.Topic{})
	if err != nil {
		return err
	}
	if options.Topics != nil {
		topics = slices.DeleteFunc(topics, func(t feed.Topic) bool { return !slices.Contains(options.Topics, t.Name) })
	}
	if len(topics) < len(options.Topics) {
		return fmt.Errorf("%s does not have all of the topics %s", dir, strings.Join(options.Topics, ", "))
	}
	for _, notice := range feed.Notices(topics) {
		options.Say(notice)
	}
	summary, err := capture.Export{Masker: options.Masker}.Capture(ctx, func() (*feed.Stream, error) { return feed.OpenStream(topics) }, options.Dir)
	if err == nil {
		printCapture(summary)
	}
	return err
}
