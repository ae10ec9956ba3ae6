package shell

import (
	"strings"
	"testing"

	"mvdan.cc/sh/v3/syntax"
)

// Nothing is run: a script must only still parse, with each value in it.
func FuzzScript(f *testing.F) {
	for _, source := range []string{`a @ "@" '@' # @`, "x=`b \"@\"` ${y:-@} $((@ + 1))", "cat <<E\n@ $(c '@')\nE", `\@`} {
		f.Add(source)
	}
	f.Fuzz(func(t *testing.T, source string) {
		pieces := strings.Split(source, "@")
		script, err := Script(pieces)
		if err != nil || len(pieces) == 1 {
			return
		}
		file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
		if err != nil {
			t.Fatalf("%s: %v", script, err)
		}
		// Outside double quotes, a value would be split into words.
		syntax.Walk(file, func(node syntax.Node) bool {
			if call, ok := node.(*syntax.CallExpr); ok {
				for _, word := range call.Args {
					for _, part := range word.Parts {
						if bare, ok := part.(*syntax.ParamExp); ok && bare.Param != nil && strings.HasPrefix(bare.Param.Value, prefix) && !strings.Contains(source, prefix) {
							t.Fatalf("a value is not in quotes: %s", script)
						}
					}
				}
			}
			return true
		})
	})
}
