package figure

import (
	"fmt"
	"math"
	"strings"
)

// The part of a plot that holds its data. Labels go around it.
const plotWidth, plotHeight = 240, 80

// Plot is values over time, each of which holds until the next begins.
type Plot struct {
	Top, End float64 // the ends of the axes, which start at 0
	Starts   []float64
}

// NewPlot makes room for values up to peak. The last interval is as long as the others.
func NewPlot(starts []float64, peak, seconds float64) Plot {
	if n := len(starts); n > 1 {
		seconds = 2*starts[n-1] - starts[n-2]
	}
	return Plot{Top: roundUp(peak), End: max(seconds, 1e-3), Starts: starts}
}

// roundUp returns the next number that is easy to read, and whose half is too.
func roundUp(value float64) float64 {
	if value <= 0 {
		return 1
	}
	unit := math.Pow(10, math.Floor(math.Log10(value)))
	for _, step := range []float64{1, 2, 3, 4, 6, 8} {
		if value <= step*unit {
			return step * unit
		}
	}
	return 10 * unit
}

// Middle is the value halfway up.
func (p Plot) Middle() float64 { return p.Top / 2 }

// Steps returns the SVG path of one value for each start, from the axis and back to it.
func (p Plot) Steps(values []float64) string {
	var path strings.Builder
	fmt.Fprintf(&path, "M0 %d", plotHeight)
	for i, value := range values {
		fmt.Fprintf(&path, "H%.1fV%.1f", p.Starts[i]/p.End*plotWidth, plotHeight*(1-value/p.Top))
	}
	fmt.Fprintf(&path, "H%dV%d", plotWidth, plotHeight)
	return path.String()
}
