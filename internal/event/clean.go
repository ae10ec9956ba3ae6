package event

import (
	"path/filepath"
	"reflect"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/secret"
)

// Clean returns a copy of an event, or of a part of one, with no secret in it.
//
// It visits every string, so that no new field is forgotten. Those tagged clean:"no"
// hold only names of the project's files and tests, and must still lead to them.
func Clean[T Event | ~[]Problem](value T) T {
	clean(reflect.ValueOf(&value).Elem(), secret.Known())
	return value
}

// Cleaning returns a sink that passes events on without their secrets.
func Cleaning(next Sink) Sink { return func(e Event) { next(Clean(e)) } }

func clean(v reflect.Value, known *secret.Set) {
	switch target := v.Addr().Interface().(type) {
	case *string:
		*target = known.Conceal(*target)
	case *diag.Pos:
		if ext := filepath.Ext(target.File); ext == ".yaml" || ext == ".yml" {
			return
		}
	case *Problem:
		defer target.scrub()
	}
	switch kind := v.Kind(); {
	case kind == reflect.Pointer && !v.IsNil():
		own := reflect.New(v.Type().Elem())
		own.Elem().Set(v.Elem())
		v.Set(own)
		clean(own.Elem(), known)
	case kind == reflect.Slice && v.Len() > 0:
		v.Set(reflect.AppendSlice(reflect.Zero(v.Type()), v))
		for i := range v.Len() {
			clean(v.Index(i), known)
		}
	case kind == reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() && field.Tag.Get("clean") != "no" {
				clean(value, known)
			}
		}
	}
}

// scrub replaces what looks like a secret.
func (p *Problem) scrub() {
	p.Title, p.Note, p.Detail, p.Step = secret.Scrub(p.Title), secret.Scrub(p.Note), secret.Scrub(p.Detail), secret.Scrub(p.Step)
	for i := range p.Source {
		p.Source[i].Text = secret.Scrub(p.Source[i].Text)
	}
}
