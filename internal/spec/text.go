package spec

import (
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/secret"
)

// Ref is a reference that waits for a test to run, such as ${db.url}.
type Ref struct {
	Scope, Name string
	AsJSON      bool // it stands alone, so a saved value keeps its type
}

func (r Ref) String() string { return "${" + r.Scope + "." + r.Name + "}" }

// IsAddress reports whether a reference to a service says where to connect.
func (r Ref) IsAddress() bool {
	return slices.Contains([]string{"url", "port", "addr", "jdbc"}, r.Name)
}

// Saved is the scope of variables. Those that wait for a test to run are the ones that its steps save.
const Saved = "vars"

// The folders that a reference can name.
var (
	WorkDir    = Ref{Scope: "dir", Name: "work"}
	BinDir     = Ref{Scope: "dir", Name: "bin"}
	projectDir = Ref{Scope: "dir", Name: "project"}
)

// A Resolver gives the value of each reference that [Load] let through.
type Resolver func(Ref) string

// Text is a string that may hold references.
type Text []part

type part struct {
	text string
	data bool // the text is a reference's value, not the user's own writing
	ref  *Ref
}

// Expand fills in the references.
func (t Text) Expand(resolve Resolver) string {
	if len(t) == 1 && t[0].ref == nil {
		return t[0].text
	}
	var text strings.Builder
	for _, p := range t {
		if text.WriteString(p.text); p.ref != nil {
			text.WriteString(resolve(*p.ref))
		}
	}
	return text.String()
}

func (t Text) firstRef() (Ref, bool) {
	for _, p := range t {
		if p.ref != nil {
			return *p.ref, true
		}
	}
	return Ref{}, false
}

// A name without a dot, as in ${HOME} or ${x:-a.b}, is the shell's.
var refPattern = regexp.MustCompile(`\$?\$\{ *([\pL_][\pL\d_]*(?:-[\pL\d_]+)*)\.([\pL\d_.-]*) *\}`)

var nearRefPattern = regexp.MustCompile(`\$\{ *([\pL\d_-]+)\.`)

func (d *decoder) text(n node) Text {
	if !n.given() {
		return nil
	}
	if !n.isScalar() || n.isNull() && n.Value == "" {
		d.want(n, "text")
		return nil
	}
	if cost := len(n.Value) / 64; cost > 0 && !d.spend(n, cost) {
		return nil
	} else if !strings.Contains(n.Value, "${") {
		return Text{{text: n.Value}}
	}
	for _, m := range nearRefPattern.FindAllStringSubmatch(refPattern.ReplaceAllString(n.Value, ""), -1) {
		if slices.Contains(reservedNames, m[1]) || slices.Contains(keysOf(d.scope.services), m[1]) {
			d.fail(n.pos(), "%s… is not a reference, which is only ${scope.name}", m[0])
		}
	}
	var text Text
	done := 0
	for _, m := range refPattern.FindAllStringSubmatchIndex(n.Value, -1) {
		text = append(text, part{text: n.Value[done:m[0]]})
		if done = m[1]; n.Value[m[0]+1] == '$' {
			text = append(text, part{text: n.Value[m[0]+1 : m[1]]})
		} else {
			text = append(text, d.reference(n, Ref{Scope: n.Value[m[2]:m[3]], Name: n.Value[m[4]:m[5]]})...)
		}
	}
	return append(text, part{text: n.Value[done:]})
}

// follow returns the value of a variable whose reference stands alone, so that it keeps its type.
func (d *decoder) follow(n node) node {
	for range len(d.scope.vars) {
		if !n.isScalar() || !strings.HasPrefix(n.Value, "${") {
			break
		}
		m := refPattern.FindStringSubmatch(n.Value)
		if m == nil || m[0] != n.Value || m[1] != Saved || slices.Contains(d.saved, m[2]) {
			break
		}
		value := mapping{pairs: d.scope.vars}.get(m[2])
		if !value.given() {
			break
		}
		n = value
		d.use(value)
	}
	return n
}

func (d *decoder) reference(at node, ref Ref) Text {
	if ref.Scope == Request && d.answering != nil {
		d.checkRequest(at, ref)
		return Text{{ref: &ref, data: true}}
	}
	switch ref.Scope {
	case Saved:
		if !slices.Contains(d.saved, ref.Name) {
			return d.variable(at, ref)
		}
		d.reads = append(d.reads, ref.Name)
	case "data":
		return Text{{text: d.dataPath(at, ref), data: true}}
	case "env":
		at.file.Needs.Variables = append(at.file.Needs.Variables, ref.Name)
		value, set := os.LookupEnv(ref.Name)
		if !set {
			d.unmet = append(d.unmet, refPos(at, ref).Errorf("the environment variable %s is not set", ref.Name))
		} else if !slices.Contains(d.scope.public, ref.Name) {
			d.drawn.secrets = append(d.drawn.secrets, secret.Value{Name: ref.Name, Text: value})
			secret.Note(secret.Value{Name: ref.Name, Text: value})
		}
		return Text{{text: value, data: true}}
	case "dir":
		if ref == projectDir {
			return Text{{text: d.scope.dir, data: true}}
		}
		if ref == WorkDir && d.own != nil {
			d.own.SharesFiles = true
		}
		d.checkName(at, ref, []string{WorkDir.Name, BinDir.Name, projectDir.Name})
	default:
		d.checkService(at, ref)
	}
	return Text{{ref: &ref, data: true}}
}

func (d *decoder) checkName(at node, ref Ref, valid []string) {
	if !slices.Contains(valid, ref.Name) {
		d.fail(refPos(at, ref), "unknown reference %s; %s", ref, diag.Suggest(ref.Name, valid))
	}
}

func (d *decoder) variable(at node, ref Ref) Text {
	value := mapping{pairs: d.scope.vars}.get(ref.Name)
	switch {
	case !value.given():
		d.checkName(at, ref, append(keysOf(d.scope.vars), d.saved...))
		return nil
	case slices.Contains(d.expanding, ref.Name):
		d.fail(refPos(at, ref), "the variable %q refers to itself", ref.Name)
		return nil
	case !value.isScalar():
		d.fail(refPos(at, ref), "%s is %s, and text is needed here", ref, value.describe())
		return nil
	case !d.spend(at, 1+len(value.Value)/16):
		return nil
	case value.isNull():
		return Text{{data: true}}
	}
	d.use(value)
	d.expanding = append(d.expanding, ref.Name)
	text := d.text(value)
	d.expanding = d.expanding[:len(d.expanding)-1]
	for i := range text {
		text[i].data = true
	}
	return text
}

// use notes that what is being read depends on a variable.
func (d *decoder) use(value node) {
	if d.used != nil {
		*d.used += " " + value.pos().String() + value.file.Digest()
	}
}

// standsAlone returns the saved value that a text consists of.
func (t Text) standsAlone() (Ref, bool) {
	ref, late := t.firstRef()
	alone := late && (ref.Scope == Saved || ref.Scope == Request) && t.Expand(Ref.String) == ref.String()
	ref.AsJSON = true
	return ref, alone
}

// refPos is where a reference is in its value, if the source shows that.
func refPos(at node, ref Ref) diag.Pos {
	pos := at.pos()
	for line := pos.Line; line <= pos.Line+strings.Count(at.Value, "\n"); line++ {
		source := at.file.Line(line)
		if i := strings.Index(source, ref.String()); i >= 0 {
			if column := len([]rune(source[:i])) + 1; line > pos.Line || column >= pos.Column {
				return at.file.pos(line, column)
			}
		}
	}
	return pos
}

func keysOf(pairs []pair) []string {
	keys := make([]string, len(pairs))
	for i, p := range pairs {
		keys[i] = p.key.Value
	}
	return keys
}
