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
	"syscall"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"github.com/seatrial/seatrial/internal/cache"
	"github.com/seatrial/seatrial/internal/dataset"
	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/feed"
	"github.com/seatrial/seatrial/internal/record"
	"github.com/seatrial/seatrial/internal/report"
	"github.com/seatrial/seatrial/internal/spec"
)

type dataOptions struct {
	from, profile, output, format string
	sample                        int
	export                        exportFlags
}

func dataCommand() *cobra.Command {
	var o dataOptions
	cmd := &cobra.Command{
		Use:   "data [NAME]",
		Short: "Show a data set's schema and a sample, or write it out",
		Long:  "With no name, list the data sets. One topic of several is NAME.TOPIC; NAME alone writes them all, merged by time.",
		Args:  cobra.MaximumNArgs(1),
		RunE:  func(cmd *cobra.Command, args []string) error { return o.run(cmd.Context(), args) },
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVarP(&o.output, "output", "o", "", "write the set to this `file`; - is standard output")
	flags.StringVar(&o.format, "format", "", "write it as csv, tsv or jsonl; by default, as the file's name says, or as it is")
	flags.IntVar(&o.sample, "sample", 5, "show `n` rows")
	o.export.attach(cmd)
	flags.StringVar(&o.from, "in", ".", "take the data of this project `folder`, or of the first test in this file")
	addProfile(cmd, &o.profile)
	return cmd
}

func (o dataOptions) run(ctx context.Context, args []string) error {
	if o.format != "" && !slices.Contains(record.Formats, o.format) {
		return fmt.Errorf("unknown format %q; %s", o.format, diag.Suggest(o.format, record.Formats))
	}
	system, err := spec.LoadSystem(o.from, o.profile)
	if err != nil {
		return err
	}
	names, sets := system.Sets()
	writes := cmp.Or(o.output, o.format) != "" || o.export.given()
	if len(args) == 0 && writes {
		return fmt.Errorf("name the data to write; %s", diag.Suggest("", names))
	} else if len(args) == 0 {
		fmt.Print(report.Printable(dataset.List(names, sets).String()))
		return nil
	}
	if path, _ := filepath.Abs(o.output); slices.ContainsFunc(sets, func(s *dataset.Set) bool { return s.Source() == path }) {
		return fmt.Errorf("this would overwrite %s, which is data of the project", o.output)
	}
	chosenNames, chosen, err := o.export.choose(args[0], system)
	if err != nil {
		return err
	}
	store, err := cache.Open()
	if err != nil {
		return err
	}
	defer store.Close()
	for _, notice := range feed.Notices(topicsOf(chosen)) {
		fmt.Fprintln(os.Stderr, "note:", report.Printable(notice))
	}
	format := cmp.Or(record.Format(o.format), record.FormatOf(o.output))
	switch {
	case !writes && len(chosen) > 1:
		fmt.Print(report.Printable(dataset.List(chosenNames, chosen).String()))
		return nil
	case !writes:
		text, err := chosen[0].Describe(ctx, store, max(o.sample, 0))
		fmt.Print(report.Printable(text))
		return err
	case len(chosen) > 1 || o.export.given():
		return o.export.write(ctx, store, chosen, o.output, format)
	}
	return writeData(cmp.Or(o.output, "-"), func(w io.Writer) error { return chosen[0].Write(ctx, store, w, cmp.Or(format, chosen[0].Format)) })
}

// writeData writes a file whole or not at all, compressed as its name says.
func writeData(path string, write func(io.Writer) error) error {
	if info, err := os.Stat(path); path == "-" || err == nil && !info.Mode().IsRegular() {
		out := os.Stdout
		if path != "-" {
			if out, err = os.OpenFile(path, os.O_WRONLY, 0); err != nil {
				return err
			}
		}
		if err := write(out); !errors.Is(err, syscall.EPIPE) {
			return err
		}
		return nil
	}
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(0o644))
	if err != nil {
		return err
	}
	defer func() { _ = file.Cleanup() }()
	w := record.Compress(file, path)
	if err := cmp.Or(write(w), w.Close()); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}
