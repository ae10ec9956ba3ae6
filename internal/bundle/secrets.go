package bundle

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"net/url"
	"os"
	"regexp"
	"slices"

	"github.com/klauspost/compress/zstd"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/secret"
)

// Secrets is values that must not reach the bucket.
type Secrets []secret.Value

var secretName = regexp.MustCompile(`(?i)secret|token|pass(word|wd|phrase)?($|_)|credential|key($|_)`)

// SecretsAmong picks out, from environment variables, those whose name says that they are secret, and the passwords in URLs.
func SecretsAmong(variables map[string]string) (secrets Secrets) {
	// A short one, such as "postgres", is in many files by chance.
	const shortest = 12
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		value := variables[name]
		if u, err := url.Parse(value); err == nil && u.Host != "" && u.User != nil {
			value, _ = u.User.Password()
		} else if !secretName.MatchString(name) || err == nil && (u.Host != "" || isFile(value)) {
			continue
		}
		if len(value) >= shortest {
			secrets = append(secrets, secret.Value{Name: name, Text: value})
		}
	}
	return secrets
}

// Redact hides each secret as all reports do.
func (ss Secrets) Redact(text []byte) []byte { return []byte(secret.NewSet(ss).Hide(string(text))) }

// Leak is a file that holds a secret.
type Leak struct{ Path, Variable string }

func (l *Leak) Error() string {
	return fmt.Sprintf("%s holds the secret in %s, so it is not uploaded", diag.Rel(l.Path), l.Variable)
}

// CheckCompressed fails with a [*Leak] if a file that zstd has compressed holds a secret.
func (ss Secrets) CheckCompressed(path string) error {
	if ss == nil {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	content, err := zstd.NewReader(file, zstd.WithDecoderConcurrency(1))
	if err != nil {
		return err
	}
	defer content.Close()
	_, err = io.Copy(ss.guard(path), content)
	return err
}

// guard returns a writer that fails once it has been given a secret.
func (ss Secrets) guard(path string) io.Writer { return &guard{secrets: ss, path: path} }

type guard struct {
	secrets Secrets
	path    string
	window  []byte // starts with the end of what came before
}

func (g *guard) Write(p []byte) (int, error) {
	if g.secrets == nil {
		return len(p), nil
	}
	longest := 0
	g.window = append(g.window, p...)
	for _, s := range g.secrets {
		if longest = max(longest, len(s.Text)); bytes.Contains(g.window, []byte(s.Text)) {
			return 0, &Leak{g.path, s.Name}
		}
	}
	g.window = slices.Delete(g.window, 0, max(len(g.window)-longest, 0))
	return len(p), nil
}
