package script

import (
	"io"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/seatrial/seatrial/internal/property"
)

var statements = []string{
	`select 'a;''b', "c;""d";`,
	`select E'\';', e'''\';', 'back\';`,
	"select 1 -- ;\n/* ; /* ; */ ; */ + 2;",
	"do $a$ $$;\n$b$; $a$;",
	"select a$b$c, $1, $$;$$;",
	"create rule r as on insert to t do (select 1; select 2);",
	"CREATE OR REPLACE FUNCTION f() RETURNS int BEGIN ATOMIC select case when true then 1 end;\nselect 2; END;",
	"begin;",
	"copy (select 1 from stdin) to stdout;",
	"select '" + strings.Repeat("long;", 2000) + "';",
	`\connect other`,
	"COPY t (a) FROM stdin;",
}

func TestScannerFindsEachStatement(t *testing.T) {
	const data = "1;'\n\\\\.\n"
	property.Check(t, func(t *rapid.T) {
		chosen := rapid.SliceOf(rapid.SampledFrom(statements)).Draw(t, "statements")
		text := ""
		for _, statement := range chosen {
			text += rapid.SampledFrom([]string{"", " ", "\r\n", ";", "-- it's\n", "/* ' */"}).Draw(t, "gap") + statement
			if strings.HasPrefix(statement, "COPY") {
				text += "\n" + data + "\\.\n"
			} else if statement[0] == '\\' {
				text += "\n"
			}
		}
		scanner := NewScanner(strings.NewReader(text))
		for _, want := range chosen {
			got, err := scanner.Next()
			if err != nil || got.Text != want || !strings.HasPrefix(text[got.Offset:], want) || got.Line != 1+strings.Count(text[:got.Offset], "\n") {
				t.Fatalf("want %q, got %+v: %v", want, got, err)
			}
			if got.CopiesIn {
				if copied, err := io.ReadAll(scanner.CopyData()); string(copied) != data || err != nil {
					t.Fatalf("copied %q: %v", copied, err)
				}
			}
		}
		if got, err := scanner.Next(); err != io.EOF {
			t.Fatalf("after the end: %+v, %v", got, err)
		}
	})
}
