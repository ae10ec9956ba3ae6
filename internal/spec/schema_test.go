package spec

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v4"

	"github.com/seatrial/seatrial/internal/cache"
	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/spec/schema"
)

// witness walks files beside their schema, and compares each list of keys or choices with what the decoder offered there.
type witness struct {
	*testing.T
	offered map[offer][]string
	agreed  map[string]map[string]bool // by the schema's list: the names that the decoder has offered for it
	refuses func(wrong string)         // checks the file as it now is
	path    string
}

type offer struct {
	path         string
	line, column int
	kind         yaml.Kind
}

func TestTheSchemaAgreesWithTheDecoder(t *testing.T) {
	t.Setenv(cache.Variable, t.TempDir())
	w := &witness{T: t, offered: map[offer][]string{}, agreed: map[string]map[string]bool{}}
	onOffer = func(n node, names []string) {
		// A mapping may be held to several lists.
		at := offer{n.file.Path, n.Line, n.Column, n.Kind}
		w.offered[at] = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return w.offered[at] != nil && !slices.Contains(w.offered[at], name) })
	}
	defer func() { onOffer = nil }()
	shapes := map[bool]*schema.Shape{false: schema.Test(), true: schema.Project()}
	validators := map[bool]*jsonschema.Schema{false: compile(t, shapes[false]), true: compile(t, shapes[true])}

	examples, others := yamlUnder(t, "../../examples"), yamlUnder(t, unpack(t, "testdata/*.txtar", "../../e2e/testdata/*.txtar"))
	var accepted []string
	for _, path := range slices.Concat(examples, others) {
		if err := faultsOf(path); err == nil || slices.Contains(examples, path) {
			accepted = append(accepted, path)
		} else if strings.Contains(path, "/every-key/") {
			t.Error(err)
		}
	}
	for _, path := range accepted {
		text, _ := os.ReadFile(path)
		var document yaml.Node
		if yaml.Unmarshal(text, &document) != nil || document.Content == nil {
			continue
		}
		root, isProject := document.Content[0], filepath.Base(path) == ProjectFile
		if err := validators[isProject].Validate(plain(root)); err != nil {
			t.Errorf("%s: %v", path, err)
		}
		w.path, w.refuses = path, func(wrong string) {
			if validators[isProject].Validate(plain(root)) == nil {
				t.Errorf("%s is valid with %s", path, wrong)
			}
		}
		w.compare(root, shapes[isProject], nil)
	}
	for _, shape := range shapes {
		shape.Walk(w.checkWitnessed)
	}
}

func faultsOf(path string) error {
	if filepath.Base(path) == ProjectFile {
		_, err := LoadSystem(path, "")
		return err
	}
	tests, err := Load([]string{path}, "")
	for _, test := range tests {
		if err == nil && test.Stress != nil {
			err = errors.Join(test.Stress.Faults...)
		}
	}
	return err
}

// compare takes the keys that would have led to other branches, as the decoder offers those too.
func (w *witness) compare(n *yaml.Node, s *schema.Shape, marks []string) {
	switch {
	case s == nil:
	case n.Alias != nil:
		w.compare(n.Alias, s, marks)
	case s.Target != nil:
		w.compare(n, s.Target, marks)
	case s.If != nil:
		for rest := s; rest.If != nil; rest = rest.Else {
			marks = append(slices.Clip(marks), rest.If.Required...)
		}
		fields, isMapping := plain(n).(map[string]any)
		fits := s.If.Type[0] == "array" && n.Kind == yaml.SequenceNode || s.If.Type[0] == "object" && isMapping
		for _, key := range s.If.Required {
			_, has := fields[key]
			fits = fits && has
		}
		w.compare(n, map[bool]*schema.Shape{true: s.Then, false: s.Else}[fits], marks)
	case s.AnyOf != nil:
		w.agree(n, s.AnyOf[0].Enum, nil)
	case n.Kind == yaml.SequenceNode:
		for _, item := range n.Content {
			w.compare(item, s.Items, nil)
		}
	case n.Kind == yaml.MappingNode:
		if s.Others == schema.Nothing && w.agree(n, slices.Collect(maps.Keys(s.Keys)), marks) {
			n.Content = append(n.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: "wrong"}, &yaml.Node{Kind: yaml.ScalarNode, Value: "1"})
			w.refuses(fmt.Sprint("a wrong key on line ", n.Line))
			n.Content = n.Content[:len(n.Content)-2]
		}
		for i := 0; i < len(n.Content); i += 2 {
			w.compare(n.Content[i+1], cmp.Or(s.Keys[n.Content[i].Value], s.Others), nil)
		}
	}
}

func listOf(names []string) string { return fmt.Sprint(slices.Sorted(slices.Values(names))) }

// agree reports whether this is the first time that the list is witnessed.
func (w *witness) agree(n *yaml.Node, names, marks []string) (first bool) {
	offered, read := w.offered[offer{w.path, n.Line, n.Column, n.Kind}]
	if first = read && w.agreed[listOf(names)] == nil; first {
		w.agreed[listOf(names)] = map[string]bool{}
	}
	for _, name := range slices.Concat(offered, marks) {
		if !slices.Contains(names, name) && !slices.Contains(marks, name) {
			w.Errorf("%s: the decoder takes %q, but the schema has only %s", diag.At(w.path, n.Line), name, listOf(names))
		} else if read {
			w.agreed[listOf(names)][name] = true
		}
	}
	return first
}

func (w *witness) checkWitnessed(s *schema.Shape) {
	names := slices.Concat(s.Enum, slices.Collect(maps.Keys(s.Keys)))
	for key, value := range s.Keys {
		if value.Description == "" {
			w.Errorf("%q, among %s, has no description", key, listOf(names))
		}
	}
	if s.Keys != nil && s.Others != schema.Nothing || s.Unfinished {
		return
	}
	for _, name := range names {
		if w.agreed[listOf(names)] == nil {
			w.Errorf("no file has %s; add them to testdata/every-key.txtar", listOf(names))
			w.agreed[listOf(names)] = map[string]bool{"": true}
		} else if agreed := w.agreed[listOf(names)]; !agreed[name] && !agreed[""] {
			w.Errorf("the schema has %q among %s, but the decoder did not take it", name, listOf(names))
			agreed[name] = true
		}
	}
}

func compile(t *testing.T, s *schema.Shape) *jsonschema.Schema {
	compiler := jsonschema.NewCompiler()
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(s.JSON()))
	if err := errors.Join(err, compiler.AddResource("schema.json", document)); err != nil {
		t.Fatal(err)
	}
	return compiler.MustCompile("schema.json")
}

// plain returns a value as an editor sees it.
func plain(n *yaml.Node) (value any) {
	switch {
	case n.Alias != nil:
		return plain(n.Alias)
	case n.Kind == yaml.SequenceNode:
		items := []any{}
		for _, item := range n.Content {
			items = append(items, plain(item))
		}
		return items
	case n.Kind == yaml.MappingNode:
		fields := map[string]any{}
		for i := 0; i < len(n.Content); i += 2 {
			if value := plain(n.Content[i+1]); n.Content[i].Value == "<<" {
				merged, _ := value.(map[string]any)
				maps.Copy(fields, merged)
			} else {
				fields[n.Content[i].Value] = value
			}
		}
		return fields
	case n.ShortTag() == "!!timestamp" || n.Decode(&value) != nil:
		return n.Value
	}
	return value
}

func unpack(t *testing.T, patterns ...string) string {
	dir := t.TempDir()
	for i, pattern := range patterns {
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			archive, err := txtar.ParseFile(path)
			if err := errors.Join(err, txtar.Write(archive, filepath.Join(dir, fmt.Sprint(i), strings.TrimSuffix(filepath.Base(path), ".txtar")))); err != nil {
				t.Fatal(err)
			}
		}
	}
	return dir
}

func yamlUnder(t *testing.T, dir string) (paths []string) {
	dir, _, err := Locate(dir)
	if err := errors.Join(err, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if filepath.Ext(path) == ".yaml" && !IsRecording(path) {
			paths = append(paths, path)
		}
		return err
	})); err != nil || paths == nil {
		t.Fatal("no file under", dir, err)
	}
	return paths
}
