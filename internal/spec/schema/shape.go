// Package schema describes test files and the project file to editors, as JSON Schema.
//
// It knows keys, kinds of value and fixed choices. What depends on other values
// or files is left to package spec, whose tests hold the two to the same keys and choices.
package schema

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"maps"
	"slices"
	"strings"
)

// Shape is a schema, in the part of draft 7 that editors understand.
type Shape struct {
	Dialect     string `json:"$schema,omitzero"`
	Title       string `json:"title,omitzero"`
	Description string `json:"description,omitzero"`
	Ref         string `json:"$ref,omitzero"`
	Hidden      bool   `json:"doNotSuggest,omitzero"`

	Type     []string `json:"type,omitzero"`
	Pattern  string   `json:"pattern,omitzero"`
	Mismatch string   `json:"patternErrorMessage,omitzero"`
	Enum     []string `json:"enum,omitzero"`
	Examples []string `json:"examples,omitzero"`
	AnyOf    []*Shape `json:"anyOf,omitzero"`

	Items    *Shape   `json:"items,omitzero"`
	Keys     keys     `json:"properties,omitzero"`
	Others   *Shape   `json:"additionalProperties,omitzero"`
	Required []string `json:"required,omitzero"`

	If   *Shape `json:"if,omitzero"`
	Then *Shape `json:"then,omitzero"`
	Else *Shape `json:"else,omitzero"`

	Definitions keys `json:"definitions,omitzero"`

	Target     *Shape `json:"-"` // of Ref
	Unfinished bool   `json:"-"` // it is for a mapping that is still being written, and offers the keys that would tell what it is
}

type keys map[string]*Shape

// Nothing is the shape that no value has.
var Nothing = &Shape{}

// JSON returns the shape as a document, with the definitions that it refers to.
func (s *Shape) JSON() []byte {
	root := *s
	root.Dialect, root.Definitions = "http://json-schema.org/draft-07/schema#", keys{}
	s.Walk(func(inner *Shape) {
		if inner.Target != nil {
			root.Definitions[inner.Ref[len(definitions):]] = inner.Target
		}
	})
	// Editors name an unknown key only if the schema says false.
	nothing := json.MarshalToFunc(func(out *jsontext.Encoder, s *Shape) error {
		if s == Nothing {
			return out.WriteToken(jsontext.False)
		}
		return errors.ErrUnsupported
	})
	text, _ := json.Marshal(&root, json.WithMarshalers(nothing), json.Deterministic(true))
	return append(text, '\n')
}

// Walk visits the shape, and all that are inside it.
func (s *Shape) Walk(visit func(*Shape)) {
	if s == nil {
		return
	}
	visit(s)
	for _, inner := range slices.Concat([]*Shape{s.Target, s.Items, s.Others, s.Then, s.Else}, s.AnyOf, slices.Collect(maps.Values(s.Keys))) {
		inner.Walk(visit)
	}
}

const definitions = "#/definitions/"

// named makes a shape that is used in many places appear once in the document.
func named(name string, s *Shape) *Shape { return &Shape{Ref: definitions + name, Target: s} }

// means returns the shape with a description.
func (s *Shape) means(description string) *Shape {
	described := *s
	described.Description = description
	return &described
}

// A reference may stand for a value of any kind.
const reference = `\$\{`

func ofType(what, pattern string, types ...string) *Shape {
	return &Shape{Type: append(types, "string"), Pattern: pattern, Mismatch: "Want " + what + ", or a reference."}
}

func anything() *Shape { return &Shape{} }
func text() *Shape {
	return named("text", &Shape{Type: []string{"string", "number", "boolean", "null"}})
}
func texts() *Shape { return named("texts", oneOrMore(text())) }
func integer() *Shape {
	return named("integer", ofType("a whole number", reference+`|^[-+]?\d+$`, "integer"))
}
func duration() *Shape {
	return named("duration", ofType("a time with its unit, such as 500ms", reference+`|\d *[a-zµμ]+$`))
}
func boolean() *Shape {
	return named("boolean", ofType("true or false", reference+`|^(true|false|yes|no|on|off|Yes|No|On|Off|YES|NO|ON|OFF)$`, "boolean"))
}

func choice(values ...string) *Shape {
	return &Shape{AnyOf: []*Shape{{Enum: values}, ofType("one of the choices", reference)}, Examples: values}
}

func listOf(item *Shape) *Shape {
	s := ofType("a list", reference, "array")
	s.Items = item
	return s
}

// mapOf is a mapping whose keys are the user's to choose.
func mapOf(value *Shape) *Shape {
	s := ofType("keys and values", reference, "object", "null")
	s.Others = value
	return s
}

// object is a mapping that may have only the given keys.
func object(groups ...keys) *Shape {
	s := mapOf(Nothing)
	s.Keys = keys{}
	for _, group := range groups {
		maps.Copy(s.Keys, group)
	}
	return s
}

func (s *Shape) needs(required ...string) *Shape {
	s.Required, s.Title = required, "with "+strings.Join(required, " and ") // an editor labels its snippet so
	return s
}

// Branches are chosen by conditions, as an editor explains a failed anyOf badly.

func (s *Shape) orList(item *Shape) *Shape {
	return &Shape{If: &Shape{Type: []string{"array"}}, Then: &Shape{Items: item}, Else: s, Examples: s.Examples}
}

func (s *Shape) orMapping(mapping *Shape) *Shape {
	return &Shape{If: &Shape{Type: []string{"object"}}, Then: mapping, Else: s, Examples: s.Examples}
}

func oneOrMore(item *Shape) *Shape { return item.orList(item) }

func ifHas(key string, then, otherwise *Shape) *Shape {
	return &Shape{If: &Shape{Type: []string{"object"}, Required: []string{key}}, Then: then, Else: otherwise}
}

// variant is a mapping that is told from others by one key.
type variant struct {
	key   string
	value *Shape
	with  []keys
}

func marked(key string, value *Shape, with ...keys) variant { return variant{key, value, with} }

func unfinished(groups ...keys) *Shape {
	s := object(groups...)
	s.Unfinished = true
	return s
}

// oneOf takes the first variant whose key is there.
func oneOf(common keys, variants ...variant) *Shape {
	return oneOfOr(unfinished(common), common, variants)
}

// oneOfOr adds the variants' keys to the shape of a mapping that has none of them yet.
func oneOfOr(none *Shape, common keys, variants []variant) *Shape {
	s := none
	for _, v := range slices.Backward(variants) {
		own := object(append(v.with, common, keys{v.key: v.value})...)
		// The key that tells may yet be written, or come from a variable that is merged in.
		for key, value := range own.Keys {
			none.Keys[key] = cmp.Or(none.Keys[key], &Shape{Description: value.Description, Hidden: true})
		}
		none.Keys[v.key], s = v.value, ifHas(v.key, own, s)
	}
	return s
}
