package cli

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/faults"
	"github.com/seatrial/seatrial/internal/runner"
	"github.com/seatrial/seatrial/internal/tap"
)

func faultsCommand() *cobra.Command {
	options, reports := runner.Options{Repeat: 1, TapAll: true}, reportFiles()
	var search faults.Options
	var kinds []string
	cmd := &cobra.Command{
		Use:   "faults [PATH...]",
		Short: "Find the smallest sets of failures that break a test",
		Long: "Run each test without faults, and then break the calls that its success rested on.\n\n" +
			"Exits with 0 if there is no new finding, 1 if there is one, 2 for bad usage or a bad file, and 3 if the search is undecided.",
		RunE: func(cmd *cobra.Command, paths []string) error {
			for _, kind := range kinds {
				if kind = strings.TrimSpace(kind); !slices.Contains(tap.FaultKinds, kind) {
					return fmt.Errorf("--kinds: unknown kind of fault %q; %s", kind, diag.Suggest(kind, tap.FaultKinds))
				} else if !slices.Contains(search.Kinds, tap.FaultKind(kind)) {
					search.Kinds = append(search.Kinds, tap.FaultKind(kind))
				}
			}
			reports, err := chosenReports(reports)
			switch {
			case err != nil:
				return err
			case search.Jobs < 1 || search.Jobs > 1024:
				return errors.New("-j takes a number from 1 to 1024")
			case search.MaxFaults < 1:
				return errors.New("--max-faults takes a number from 1")
			case len(kinds) == 0 && cmd.Flags().Changed("kinds"):
				return errors.New("--kinds needs at least one kind of fault")
			case search.Budget < 0 || search.Timeout < 0:
				return errors.New("--budget and --timeout take a time such as 30s")
			}
			for _, name := range []string{"kinds", "max-faults", "exhaustive", "seed", "timeout"} {
				if flag := cmd.Flags().Lookup(name); flag.Changed {
					search.Flags = append(search.Flags, "--"+name+"="+strings.Trim(flag.Value.String(), "[]"))
				}
			}
			options.Paths, options.Jobs, options.Mode = orHere(paths), search.Jobs, faults.New(search)
			return runTests(cmd.Context(), runner.Run, options, reports)
		},
	}
	flags := cmd.Flags()
	flags.IntVar(&search.MaxFaults, "max-faults", faults.DefaultMaxFaults, "look for sets of up to `n` faults")
	flags.StringSliceVar(&kinds, "kinds", nil, "the `kinds` of fault (default error,refuse,hang,lost-reply and, on a bus, drop,duplicate)")
	flags.BoolVar(&search.Exhaustive, "exhaustive", false, "try every combination of services and kinds")
	flags.DurationVar(&search.Budget, "budget", 0, "give up after this `time`, undecided")
	flags.DurationVar(&search.Timeout, "timeout", 0, "the `time` that a test has under faults, in place of its own timeout")
	flags.Uint64Var(&search.Seed, "seed", 0, "the `number` that decides which faults are tried together")
	flags.IntVarP(&search.Jobs, "jobs", "j", runtime.GOMAXPROCS(0), "run `n` experiments at once")
	flags.BoolVar(&options.Sealed, "sealed", false, "refuse to run where sandboxes cannot be sealed")
	addSelection(cmd, &options.Selection)
	addReports(cmd, reports)
	return cmd
}
