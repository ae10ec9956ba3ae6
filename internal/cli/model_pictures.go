package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/seatrial/seatrial/internal/dedalus"
	"github.com/seatrial/seatrial/internal/dedalus/depict"
	"github.com/seatrial/seatrial/internal/dedalus/lang"
	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/report"
)

const defaultPictures = ".seatrial/model"

// draw writes the pictures of a result's first counterexample, and says where they are.
func (o *modelOptions) draw(ctx context.Context, console io.Writer, program *lang.Program, result dedalus.Result) ([]event.Picture, error) {
	pictures := []event.Picture{depict.Messages(result)}
	messages, svg, dot := filepath.Join(o.out, "messages.svg"), filepath.Join(o.out, "lineage.svg"), filepath.Join(o.out, "lineage.dot")
	if err := os.MkdirAll(o.out, 0o755); err != nil {
		return pictures, err
	}
	if o.out == defaultPictures {
		_ = os.WriteFile(filepath.Join(o.out, ".gitignore"), []byte("*\n"), 0o644)
	}
	// An older lineage must not be taken for this run's.
	for _, path := range []string{svg, dot} {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return pictures, err
		}
	}
	if err := os.WriteFile(messages, []byte(pictures[0].SVG), 0o644); err != nil {
		return pictures, err
	}
	_, _ = fmt.Fprintln(console, "Messages:", report.Printable(messages))

	ctx, cancel := context.WithTimeoutCause(ctx, o.timeout, diag.Timeout(o.timeout))
	defer cancel()
	graph, err := dedalus.Lineage(ctx, program, result.Bounds, result.Runs[0])
	if err == nil {
		pictures = append(pictures, event.Picture{Title: "Lineage", SVG: depict.LineageSVG(graph)})
		err = errors.Join(os.WriteFile(svg, []byte(pictures[1].SVG), 0o644), os.WriteFile(dot, []byte(depict.LineageDOT(graph)), 0o644))
	}
	if err == nil {
		_, _ = fmt.Fprintln(console, "Lineage: ", report.Printable(svg+", "+dot))
	}
	return pictures, err
}
