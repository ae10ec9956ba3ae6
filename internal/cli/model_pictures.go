package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/seatrial/seatrial/internal/dedalus"
	"github.com/seatrial/seatrial/internal/dedalus/depict"
	"github.com/seatrial/seatrial/internal/dedalus/lang"
	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/report"
)

const defaultPictures = ".seatrial/model"

// draw writes the pictures of a result's first counterexample, and says where they are.
func (o *modelOptions) draw(ctx context.Context, program *lang.Program, result dedalus.Result) error {
	messages, svg, dot := filepath.Join(o.out, "messages.svg"), filepath.Join(o.out, "lineage.svg"), filepath.Join(o.out, "lineage.dot")
	if err := os.MkdirAll(o.out, 0o755); err != nil {
		return err
	}
	if o.out == defaultPictures {
		_ = os.WriteFile(filepath.Join(o.out, ".gitignore"), []byte("*\n"), 0o644)
	}
	// An older lineage must not be taken for this run's.
	for _, path := range []string{svg, dot} {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if err := os.WriteFile(messages, []byte(depict.MessagesSVG(result.Bounds, result.Runs[0])), 0o644); err != nil {
		return err
	}
	fmt.Println("Messages:", report.Printable(messages))

	ctx, cancel := context.WithTimeoutCause(ctx, o.timeout, diag.Timeout(o.timeout))
	defer cancel()
	graph, err := dedalus.Lineage(ctx, program, result.Bounds, result.Runs[0])
	if err == nil {
		err = errors.Join(os.WriteFile(svg, []byte(depict.LineageSVG(graph)), 0o644), os.WriteFile(dot, []byte(depict.LineageDOT(graph)), 0o644))
	}
	if err == nil {
		fmt.Println("Lineage: ", report.Printable(svg+", "+dot))
	}
	return err
}
