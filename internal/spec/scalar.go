package spec

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/seatrial/seatrial/internal/diag"
)

// fixed reads text that must be known before any test runs. It reports false
// if the value is absent, or is unusable for a reason that has been noted.
func (d *decoder) fixed(n node) (string, bool) {
	if !n.given() {
		return "", false
	}
	problems := len(d.faults) + len(d.unmet)
	text := d.text(n)
	if ref, late := text.firstRef(); late {
		d.fail(n.pos(), "%s is known only while a test runs, which is too late for this value", ref)
	}
	return text.Expand(Ref.String), len(d.faults)+len(d.unmet) == problems
}

func (d *decoder) string(n node) string {
	text, _ := d.fixed(n)
	return text
}

// name reads text that must not be blank.
func (d *decoder) name(n node) string {
	text, ok := d.fixed(n)
	if ok && strings.TrimSpace(text) == "" {
		d.want(n, "some text")
	}
	return text
}

func (d *decoder) names(n node) []string {
	var names []string
	for _, item := range d.oneOrMore(n) {
		names = append(names, d.name(item))
	}
	return names
}

func (d *decoder) choice(n node, what string, valid ...string) string {
	n.offer(valid)
	text, ok := d.fixed(n)
	if ok && !slices.Contains(valid, text) {
		d.fail(n.pos(), "unknown %s %q; %s", what, text, diag.Suggest(text, valid))
		return ""
	}
	return text
}

func (d *decoder) bool(n node) bool {
	text, ok := d.fixed(n)
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true
	case "false", "no", "off":
	default:
		if ok {
			d.want(n, "true or false")
		}
	}
	return false
}

func (d *decoder) int(n node, least, most int) int {
	text, ok := d.fixed(n)
	value, err := strconv.Atoi(text)
	if ok && (err != nil || value < least || value > most) {
		d.want(n, "a whole number from "+strconv.Itoa(least)+" to "+strconv.Itoa(most))
	}
	return value
}

// duration returns 0 for a value that is absent.
func (d *decoder) duration(n node) time.Duration {
	text, ok := d.fixed(n)
	value, err := time.ParseDuration(strings.ReplaceAll(text, " ", ""))
	if ok && (err != nil || value <= 0) {
		d.want(n, "a length of time with its unit, such as 500ms, 30s or 2m")
	}
	return value
}

func (d *decoder) size(n node, usual int64) int64 {
	text, ok := d.fixed(n)
	if !ok {
		return usual
	}
	value, err := humanize.ParseBytes(text)
	if err != nil || value > math.MaxInt64 {
		d.want(n, "a size, such as 500MB or 2GB")
	}
	return int64(value)
}

// path reads a path, and makes it absolute. It is "" if there is none to use.
func (d *decoder) path(n node) string {
	path, ok := d.fixed(n)
	switch {
	case !ok:
		return ""
	case path == "":
		d.want(n, "a path")
		return ""
	case !filepath.IsAbs(path):
		path = filepath.Join(n.file.Dir(), path)
	}
	path = filepath.Clean(path)
	n.file.Needs.Paths = append(n.file.Needs.Paths, path)
	return path
}

// existing reads the path of a file or a folder that must be there.
func (d *decoder) existing(n node) (path string, isDir bool) {
	if path = d.path(n); path == "" {
		return "", false
	}
	info, err := os.Stat(path)
	if d.isNeeded(path) {
		return path, false
	} else if err != nil {
		d.fail(n.pos(), "%w", missing(path, err))
		return "", false
	}
	return path, info.IsDir()
}

func (d *decoder) existingFile(n node) string {
	path, _ := d.existing(n)
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		d.fail(n.pos(), "%s is not a plain file", diag.Rel(path))
	}
	return path
}
