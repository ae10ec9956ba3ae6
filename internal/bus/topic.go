package bus

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
)

// syntax is how a protocol writes topics.
type syntax struct{ separator, one, rest string }

func (k Kind) syntax() syntax {
	if k == MQTT {
		return syntax{"/", "+", "#"}
	}
	return syntax{".", "*", ">"}
}

// Everything is the pattern of all topics.
func (k Kind) Everything() string {
	if k == Kafka {
		return "*"
	}
	return k.syntax().rest
}

var kafkaTopic = regexp.MustCompile(`^[\w.*-]+$`)

// CheckPattern reports a topic, perhaps with wildcards, that the protocol does not allow.
func (k Kind) CheckPattern(pattern string) error {
	s := k.syntax()
	levels := strings.Split(pattern, s.separator)
	rest := slices.Index(levels, s.rest)
	var rule string
	switch {
	case k == Kafka && (len(pattern) > 249 || !kafkaTopic.MatchString(pattern)):
		rule = "a topic has up to 249 letters, digits, dots, dashes and underscores"
	case k == Kafka:
	case k == NATS && (slices.Contains(levels, "") || strings.ContainsAny(pattern, " \t\r\n")):
		rule = "a subject is words between dots, with no spaces"
	case rest >= 0 && rest < len(levels)-1:
		rule = s.rest + " can only come last"
	case k == MQTT && levels[0] == "$share":
		rule = "a shared subscription would take messages from its other members"
	case k == MQTT && (pattern == "" || len(pattern) > 65535 || slices.ContainsFunc(levels, func(l string) bool { return len(l) > 1 && strings.ContainsAny(l, "+#") })):
		rule = "a topic is levels between slashes, and + or # is a whole level"
	}
	if rule != "" {
		return fmt.Errorf("%.100q cannot be a topic of %s: %s", pattern, k, rule)
	}
	return nil
}

// CheckTopic reports a topic that cannot be published to.
func (k Kind) CheckTopic(topic string) error {
	s := k.syntax()
	if levels := strings.Split(topic, s.separator); slices.Contains(levels, s.one) || slices.Contains(levels, s.rest) || k == Kafka && strings.Contains(topic, "*") {
		return fmt.Errorf("%q has a wildcard, so it cannot be published to", topic)
	}
	return k.CheckPattern(topic)
}

// Matches reports whether a topic fits a pattern. The broker's own topics fit no wildcard at the start.
func (k Kind) Matches(pattern, topic string) bool {
	if pattern == topic {
		return true
	} else if k == Kafka {
		matched, _ := path.Match(pattern, topic)
		return matched && (pattern[0] != '*' || !strings.HasPrefix(topic, "__"))
	}
	s := k.syntax()
	internal := strings.HasPrefix(topic, "$") || k == NATS && strings.HasPrefix(topic, "_INBOX.")
	for first := true; ; first = false {
		want, patternRest, patternGoesOn := strings.Cut(pattern, s.separator)
		got, topicRest, topicGoesOn := strings.Cut(topic, s.separator)
		switch {
		case want != got && (want != s.one && want != s.rest || first && internal):
			return false
		case want == s.rest:
			return true
		case !patternGoesOn || !topicGoesOn:
			return patternGoesOn == topicGoesOn || k == MQTT && patternRest == s.rest
		}
		pattern, topic = patternRest, topicRest
	}
}

// Filter returns a test of whether a topic fits any of the patterns.
func (k Kind) Filter(patterns []string) func(topic string) bool {
	return func(topic string) bool {
		return slices.ContainsFunc(patterns, func(pattern string) bool { return k.Matches(pattern, topic) })
	}
}

// disjoint returns patterns that cover the given ones, of which no topic fits two, as it would then arrive twice.
func (k Kind) disjoint(patterns []string) (apart []string) {
	for _, pattern := range patterns {
		for i := 0; i < len(apart); i++ {
			if both, overlap := k.join(apart[i], pattern); overlap {
				pattern, apart, i = both, slices.Delete(apart, i, i+1), -1
			}
		}
		apart = append(apart, pattern)
	}
	return apart
}

// join reports whether some topic may fit both patterns and, if so, returns one that covers both.
func (k Kind) join(a, b string) (both string, overlap bool) {
	s := k.syntax()
	if k == MQTT && strings.HasPrefix(a, "$") != strings.HasPrefix(b, "$") {
		return "", false
	}
	x, y := strings.Split(a, s.separator), strings.Split(b, s.separator)
	var levels []string
	for i := range max(len(x), len(y)) {
		switch {
		case i < len(x) && x[i] == s.rest || i < len(y) && y[i] == s.rest:
			return strings.Join(append(levels, s.rest), s.separator), k == MQTT || i < min(len(x), len(y))
		case i >= min(len(x), len(y)):
			return "", false
		case x[i] == y[i]:
			levels = append(levels, x[i])
		case x[i] == s.one || y[i] == s.one:
			levels = append(levels, s.one)
		default:
			return "", false
		}
	}
	return strings.Join(levels, s.separator), true
}

// topicCheck is [Kind.CheckTopic] for a publisher, which sees the same few topics over and over.
type topicCheck struct {
	kind Kind
	good map[string]bool
}

func (c *topicCheck) check(topic string) error {
	const remembered = 10_000
	if c.good[topic] {
		return nil
	} else if c.good == nil || len(c.good) > remembered {
		c.good = map[string]bool{}
	}
	err := c.kind.CheckTopic(topic)
	c.good[topic] = err == nil
	return err
}
