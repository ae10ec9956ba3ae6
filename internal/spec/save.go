package spec

import (
	"regexp"
	"slices"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/jsonpath"
)

// Save keeps a value of a step's result as a variable. With no field but Pos
// and Name, it is the whole body, or standard output.
type Save struct {
	Pos  diag.Pos
	Name string

	Path    jsonpath.Path
	Pattern *regexp.Regexp
	Header  string
	Column  string
}

func (d *decoder) saves(n node, step *Step) (saves []Save) {
	for _, p := range d.pairs(n).pairs {
		if !namePattern.MatchString(p.key.Value) {
			d.want(p.key, "a name of letters, digits, _ and -")
		}
		saves = append(saves, d.save(p, step))
	}
	for _, save := range saves {
		d.saved = append(slices.Clip(d.saved), save.Name)
	}
	return saves
}

func (d *decoder) save(p pair, step *Step) Save {
	save := Save{Pos: p.key.pos(), Name: p.key.Value}
	whole, keys := "stdout", []string{"matches"}
	if step.HTTP != nil {
		whole, keys = "body", append(keys, "header")
	}
	var err error
	if d.follow(p.value).isMap() && step.SQL == nil {
		m := d.pairs(p.value)
		if known := d.allow(m, keys...); known && len(m.pairs) == 0 {
			d.fail(m.pos(), "save needs %s", diag.Either(keys))
		}
		if save.Header = d.name(m.get("header")); m.has("matches") {
			save.Pattern, err = regexp.Compile("(?m)" + d.name(m.get("matches")))
		}
	} else {
		switch text := d.name(p.value); {
		case step.SQL != nil || step.Calls != nil || step.Run != nil && step.Run.Output != "" && text != whole && !jsonpath.Is(text):
			save.Column = text
		case jsonpath.Is(text):
			save.Path, err = jsonpath.Parse(text)
		case text != whole && text != "":
			d.want(p.value, "a path such as $.id, "+whole+", or a mapping with "+diag.Either(keys))
		}
	}
	if err != nil {
		d.fail(p.value.pos(), "%w", err)
	}
	return save
}
