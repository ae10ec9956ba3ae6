package dedalus

import (
	"context"
	"fmt"

	"github.com/seatrial/seatrial/internal/dedalus/lang"
)

// Sweep checks ever larger bounds until it finds a counterexample or can go no further. It then
// returns the last result that was decided, with the reason that it stopped.
//
// EOT and EFF rise together. Closing the gap between them would leave a protocol no time to
// recover, and nearly any can be broken that way.
func Sweep(ctx context.Context, program *lang.Program, bounds Bounds, all bool) (last Result, err error) {
	for ; ; bounds.EOT, bounds.EFF = bounds.EOT+1, bounds.EFF+1 {
		result, err := Check(ctx, program, bounds, all)
		switch {
		case err != nil || result.Verdict == Counterexample || result.Verdict == Undecided && last.Verdict == "":
			return result, err
		case result.Verdict != Undecided && (result.Verdict == Certified || last.Verdict != Certified):
			last = result
		}
		if result.Verdict == Undecided || bounds.EOT == MaxEOT {
			if last.Verdict == Certified {
				last.Reason = stopped(result)
			}
			return last, nil
		}
	}
}

func stopped(at Result) error {
	if at.Verdict == Undecided {
		return fmt.Errorf("the sweep stopped at EOT %d: %w", at.Bounds.EOT, at.Reason)
	}
	return fmt.Errorf("the sweep reached the limit of EOT %d", MaxEOT)
}
