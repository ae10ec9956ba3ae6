package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/report"
	"github.com/seatrial/seatrial/internal/tap/importer"
)

func importCommand() *cobra.Command {
	var out string
	cmd := &cobra.Command{
		Use:   "import SOURCE... -o FILE",
		Short: "Convert HAR files, go-vcr cassettes or WireMock mappings",
		Long: "Convert HAR files and go-vcr cassettes to a recording, or WireMock mappings to stubs. A source may be a folder.\n\n" +
			"Exits with 3 if it had to leave some requests out.",
		Args: cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, sources []string) error {
			result, err := importer.Import(sources, out)
			if result != nil {
				printImport(result, err == nil)
			}
			if err == nil && result.LeftOut != nil {
				return exit{code: event.ExitUndecided}
			}
			return err
		},
	}
	cmd.Flags().StringVarP(&out, "out", "o", "", "the `file` to write")
	_ = cmd.MarkFlagRequired("out")
	return cmd
}

func printImport(result *importer.Result, written bool) {
	text := ""
	for _, note := range result.Notes {
		text += "note: " + note + "\n"
	}
	for _, why := range result.LeftOut {
		text += "left out: " + why + "\n"
	}
	for _, o := range result.Outputs {
		if written && o.Upstream == "" {
			text += fmt.Sprintf("wrote %s. Use it as a service:\n  stub: %q\n", diag.Count(o.Count, "stub"), o.Path)
		} else if written {
			text += fmt.Sprintf("wrote %s. Use it as a service:\n  recording: {upstream: %q, file: %q}\n", diag.Count(o.Count, "exchange"), o.Upstream, o.Path)
		}
	}
	fmt.Print(report.Printable(text))
}
