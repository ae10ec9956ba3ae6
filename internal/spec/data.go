package spec

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/dataset"
	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/feed"
	"github.com/seatrial/seatrial/internal/record"
	"github.com/seatrial/seatrial/internal/table"
)

// Data is a named feed: one file, or one for each topic.
type Data struct {
	Name   string
	Topics []feed.Topic
	Sets   []*dataset.Set // the same, as tables
}

var topicKeys = append([]string{"file", "format", "time", "dates", "fields"}, setKeys...)

func (d *decoder) data(p pair) *Data {
	name := p.key.Value
	if slices.Contains(d.scope.reading, name) {
		d.fail(p.key.pos(), "the data %q refers to itself", name)
		return &Data{Name: name}
	}
	d.scope.reading = append(d.scope.reading, name)
	defer func() { d.scope.reading = d.scope.reading[:len(d.scope.reading)-1] }()
	return d.definedData(p)
}

func (d *decoder) definedData(p pair) *Data {
	data := &Data{Name: p.key.Value}
	if !d.follow(p.value).isMap() {
		d.addTopic(data, data.Name, data.Name, p.value, mapping{})
		return data
	}
	m := d.pairs(p.value)
	if add := m.pair("add"); len(m.pairs) == 1 && add.key.given() {
		if shared := d.earlier(p); shared.key.given() {
			data = d.definedData(shared)
			d.addRows(data, add)
		} else {
			d.fail(p.key.pos(), "there is no data %q to add rows to; %s", data.Name, diag.Suggest(data.Name, keysOf(d.scope.outer.data)))
		}
		return data
	}
	known := d.allow(m, append([]string{"files", "generate", "add"}, topicKeys...)...)
	switch chosen := d.oneOf(m, !known, "data", "file", "files", "generate"); {
	case !chosen.key.given():
	case chosen.key.Value == "generate":
		d.generated(data, chosen, m)
	case chosen.key.Value == "file":
		d.addTopic(data, data.Name, data.Name, chosen.value, m)
	default:
		for _, topic := range d.pairs(chosen.value).pairs {
			d.addTopic(data, topic.key.Value, data.Name+"_"+topic.key.Value, topic.value, m)
		}
		if len(data.Topics) == 0 {
			d.fail(chosen.key.pos(), "files needs at least one topic and its file")
		}
	}
	if m.has("add") {
		d.addRows(data, m.pair("add"))
	}
	return data
}

func (d *decoder) addTopic(data *Data, name, inSQL string, n node, shared mapping) {
	if d.follow(n).isScalar() {
		if topics, isFolder := d.capture(n, shared); isFolder {
			for _, topic := range topics {
				data.Topics, data.Sets = append(data.Topics, topic), append(data.Sets, d.set(inSQL+"_"+topic.Name, topic, n, shared))
			}
			return
		}
	}
	topic := d.topic(name, n, shared)
	data.Topics, data.Sets = append(data.Topics, topic), append(data.Sets, d.set(inSQL, topic, n, shared))
}

// topic reads a path, or a mapping whose keys replace those of the whole feed.
func (d *decoder) topic(name string, n node, shared mapping) feed.Topic {
	var own mapping
	if d.follow(n).isMap() {
		own = d.pairs(n)
		n = d.oneOf(own, !d.allow(own, topicKeys...), "a topic", "file").value
	}
	get := func(key string) node { return cmp.Or(own.get(key), shared.get(key)) }
	topic := feed.Topic{
		Name:  name,
		Path:  d.atHome(n, d.existingFile),
		Time:  d.name(get("time")),
		Dates: table.DateOrder(d.choice(get("dates"), "order of dates", string(table.DayFirst), string(table.MonthFirst), string(table.Seconds))),
	}
	topic.Format = cmp.Or(d.format(get("format")), record.FormatOf(topic.Path))
	for _, p := range slices.Concat(d.pairs(own.get("fields")).pairs, d.pairs(shared.get("fields")).pairs) {
		topic.Fields = append(topic.Fields, feed.Alias{Name: p.key.Value, Field: d.name(p.value)})
	}
	return d.asCapture(topic)
}

func (d *decoder) format(n node) record.Format {
	return record.Format(d.choice(n, "format", record.Formats...))
}

func (data *Data) topicNames() []string {
	names := make([]string, len(data.Topics))
	for i, topic := range data.Topics {
		names[i] = topic.Name
	}
	return names
}

var unfitInRef = regexp.MustCompile(`[^\pL\d_.-]`)

// dataPath returns the file that ${data.NAME} or ${data.NAME.TOPIC} stands for.
func (d *decoder) dataPath(at node, ref Ref) string {
	name, topic, named := strings.Cut(ref.Name, ".")
	definition := mapping{pairs: d.scope.data}.pair(name)
	if !definition.key.given() {
		d.checkName(at, ref, keysOf(d.scope.data))
		return ""
	}
	data := d.data(definition)
	var spelled []string // as a reference can
	for _, name := range data.topicNames() {
		spelled = append(spelled, unfitInRef.ReplaceAllString(name, "_"))
	}
	switch i := slices.Index(spelled, topic); {
	case named && i >= 0:
		return d.need(data.Sets[i])
	case named:
		d.fail(refPos(at, ref), "unknown reference %s; %s", ref, diag.Suggest(topic, spelled))
	case len(data.Sets) == 1:
		return d.need(data.Sets[0])
	case len(data.Sets) > 1:
		d.fail(refPos(at, ref), "%s has a file for each topic; name one, as in ${data.%s.%s}", name, name, spelled[0])
	}
	return ""
}

var sliceKeys = []string{"topics", "where", "from", "to"}

// slice reads which records of the named data m chooses.
func (d *decoder) slice(named node, m mapping) *feed.Slice {
	s := &feed.Slice{Pos: named.pos()}
	i := slices.Index(keysOf(d.scope.data), d.choice(named, "data", keysOf(d.scope.data)...))
	if i < 0 {
		return s
	}
	for _, set := range d.scope.known().data[i].Sets {
		if set.Captured == nil { // which a slice reads as it is
			d.need(set)
		}
	}
	s.Topics = d.topics(d.scope.known().data[i], m.get("topics"))
	for _, p := range d.pairs(m.get("where")).pairs {
		condition := feed.Condition{Pos: p.key.pos(), Field: p.key.Value}
		for _, item := range d.oneOrMore(p.value) {
			if item.isNull() {
				condition.Values = append(condition.Values, "")
			} else {
				condition.Values = append(condition.Values, strings.TrimSpace(d.string(item)))
			}
		}
		s.Where = append(s.Where, condition)
	}
	if m.has("where") && len(s.Where) == 0 {
		d.fail(m.pair("where").key.pos(), "where is empty, so it would choose every record")
	}
	if m.has("from") || m.has("to") {
		s.Window = &feed.Window{From: d.moment(m.get("from"), feed.Earliest), To: d.moment(m.get("to"), feed.Latest)}
		if s.Window.To <= s.Window.From && m.has("to") {
			d.fail(m.get("to").pos(), "this must be later than from")
		}
	}
	d.checkTopics(s)
	return s
}

func (d *decoder) topics(data *Data, n node) []feed.Topic {
	if !n.given() {
		return data.Topics
	}
	var chosen []string
	for _, item := range d.oneOrMore(n) {
		chosen = append(chosen, d.choice(item, "topic", data.topicNames()...))
	}
	if len(chosen) == 0 {
		d.want(n, "at least one topic")
	}
	return slices.DeleteFunc(slices.Clone(data.Topics), func(t feed.Topic) bool { return !slices.Contains(chosen, t.Name) })
}

func (d *decoder) checkTopics(s *feed.Slice) {
	timed := s.Window != nil || len(s.Topics) > 1
	for _, topic := range s.Topics {
		switch {
		case topic.Path == "":
		case topic.Format == "" && (timed || len(s.Where) > 0):
			d.fail(s.Pos, "the name of %s does not tell its format; give the data a format: %s", filepath.Base(topic.Path), diag.Either(record.Formats))
		case topic.Time == "" && timed:
			d.fail(s.Pos, "this needs the time of each record in %s; name its field in the data's time key", filepath.Base(topic.Path))
		}
	}
}

func (d *decoder) moment(n node, open feed.Time) feed.Time {
	text, ok := d.fixed(n)
	if !ok {
		return open
	}
	t, err := feed.ParseTime(text, "")
	if _, isDay := time.Parse("20060102", text); err != nil || isDay == nil {
		d.want(n, "a time such as 2024-05-17T09:30:00Z, or a count since 1970")
		return open
	}
	return t
}
