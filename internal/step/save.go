package step

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/record"
	"github.com/seatrial/seatrial/internal/spec"
	"github.com/seatrial/seatrial/internal/table"
)

// result is what a step gave.
type result struct {
	text    []byte
	headers http.Header
	rows    table.Source
}

// savesText reports whether a step saves more than the cells of its table.
func savesText(step *spec.Step) bool {
	return slices.ContainsFunc(step.Save, func(save spec.Save) bool { return save.Column == "" })
}

// save reports whether it found every value, without which the steps after it cannot run.
func (t *Trial) save(got result) bool {
	for _, save := range t.step.Save {
		value, err := got.find(save)
		if err != nil {
			detail := ""
			if save.Column == "" && save.Header == "" {
				detail = show(got.text)
			}
			t.fail(save.Pos, "cannot save "+save.Name, err.Error(), detail)
			return false
		}
		t.Env.Saved[save.Name] = value
	}
	return true
}

// find returns a value as JSON.
func (r result) find(save spec.Save) (string, error) {
	text := string(r.text)
	switch {
	case save.Column != "":
		return r.cell(save.Column)
	case save.Path != nil && !json.Valid(r.text):
		return "", errors.New("the result is not JSON")
	case save.Path != nil:
		if value, found := save.Path.Find(text); found {
			return value, nil
		}
		return "", errors.New("there is nothing at this path")
	case save.Header != "":
		values := r.headers.Values(save.Header)
		if text = strings.Join(values, ", "); values == nil {
			return "", errors.New("there is no such header")
		}
	}
	if save.Pattern == nil {
		return table.QuoteJSON(strings.TrimSuffix(text, "\n")), nil
	}
	match := save.Pattern.FindStringSubmatch(text)
	if match == nil {
		return "", errors.New("nothing matches")
	}
	return table.QuoteJSON(match[min(len(match)-1, 1)]), nil
}

func (r result) cell(name string) (string, error) {
	const counted = 1000
	t, all, err := table.First(r.rows, counted)
	found := record.Find(t.Names(), name)
	switch {
	case err != nil:
		return "", err
	case len(found) == 0:
		return "", fmt.Errorf("the result has no column %q; %s", name, diag.Suggest(name, t.Names()))
	case !all:
		return "", fmt.Errorf("want 1 row, got more than %d", len(t.Rows))
	case len(t.Rows) != 1:
		return "", fmt.Errorf("want 1 row, got %d", len(t.Rows))
	}
	return t.Columns[found[0]].JSON(t.Rows[0][found[0]]), nil
}
