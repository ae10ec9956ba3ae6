package spec

import (
	"strings"

	"github.com/seatrial/seatrial/internal/shell"
)

// command reads the run and env keys of m.
func (d *decoder) command(m mapping) Command {
	command := d.commandLine(m.get("run"))
	for _, p := range d.pairs(m.get("env")).pairs {
		if name := p.key.Value; name == "" || strings.ContainsAny(name, "=\x00") {
			d.want(p.key, "the name of an environment variable")
		}
		command.Env = append(command.Env, Variable{p.key.Value, d.text(p.value)})
	}
	return command
}

func (d *decoder) commandLine(n node) Command {
	command := Command{Pos: n.pos(), Dir: n.file.Dir()}
	switch value := d.follow(n); {
	case value.isList():
		for _, item := range d.list(value) {
			// A variable that holds a list gives an argument for each item.
			if item.isScalar() && d.follow(item).isList() {
				for _, inner := range d.list(item) {
					command.Args = append(command.Args, d.text(inner))
				}
			} else {
				command.Args = append(command.Args, d.text(item))
			}
		}
		if len(command.Args) == 0 {
			d.fail(n.pos(), "this command names no program")
		} else {
			command.Program = command.Args[0].Expand(Ref.String)
		}
	case value.isScalar() && !value.isNull() && strings.TrimSpace(value.Value) != "":
		command.Args, command.Program = d.shellCommand(n), "the command"
	default:
		d.want(value, "a command, as a list or as a string for sh")
	}
	return command
}

// shellCommand gives the value of each reference to sh as an argument, apart from the script.
func (d *decoder) shellCommand(n node) []Text {
	pieces, values := []string{""}, []Text{}
	inValue := false
	for _, p := range d.text(n) {
		switch {
		case !p.data:
			pieces[len(pieces)-1] += p.text
		case inValue:
			values[len(values)-1] = append(values[len(values)-1], p)
		default:
			pieces, values = append(pieces, ""), append(values, Text{p})
		}
		inValue = p.data
	}
	script, err := shell.Script(pieces)
	if err != nil {
		d.fail(n.pos(), "%w", err)
	}
	return append([]Text{{{text: "/bin/sh"}}, {{text: "-c"}}, {{text: script}}, {{text: "sh"}}}, values...)
}

// commandOrKeys reads a command, or a mapping of run, env and the other keys.
func (d *decoder) commandOrKeys(n node, what string, others ...string) (*Command, mapping) {
	if !n.given() {
		return nil, mapping{}
	} else if !d.follow(n).isMap() {
		return new(d.commandLine(n)), mapping{}
	}
	m := d.pairs(n)
	if known := d.allow(m, append([]string{"run", "env"}, others...)...); !d.oneOf(m, !known, what, "run").key.given() {
		return &Command{}, m
	}
	return new(d.command(m)), m
}

func (c Command) texts() []Text {
	texts := c.Args[:len(c.Args):len(c.Args)]
	for _, variable := range c.Env {
		texts = append(texts, variable.Value)
	}
	return texts
}

// Identity is the same for two commands only if they do the same.
func (c Command) Identity() string {
	words := []string{c.Dir}
	for _, variable := range c.Env {
		words = append(words, variable.Name)
	}
	words = append(words, "=")
	for _, text := range c.texts() {
		words = append(words, text.Expand(func(ref Ref) string { return "\x00" + ref.String() }))
	}
	return shell.Join(words...)
}
