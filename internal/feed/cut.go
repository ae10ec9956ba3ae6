package feed

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/seatrial/seatrial/internal/cache"
)

// Files says where slices are.
type Files struct {
	store *cache.Cache
	keys  map[*Slice]string
	parts map[*Slice][]string

	// Notices say what the captures among the files lack.
	Notices []string
}

// Cached returns the files in the cache that make up a slice.
func (f Files) Cached(s *Slice) []string {
	own := f.store.Path(cache.Slices, f.keys[s])
	return slices.DeleteFunc(append([]string{own}, f.parts[s]...), func(path string) bool { return filepath.Dir(path) != filepath.Dir(own) })
}

// Survey returns what is known of a slice that is replayed.
func (f Files) Survey(s *Slice) (survey Survey, err error) {
	text, err := os.ReadFile(f.store.Path(cache.Slices, f.keys[s]))
	if err != nil {
		return survey, err
	}
	return survey, json.Unmarshal(text, &survey)
}

// Stream opens a slice that is replayed.
func (f Files) Stream(s *Slice) (*Stream, error) {
	stream, err := openStream(s, f.parts[s])
	if err != nil {
		return nil, err
	}
	for _, h := range stream.all {
		h.checked = true
	}
	return stream, nil
}

// Open opens a slice that was cut, and reports whether it has no record.
func (f Files) Open(s *Slice) (file *os.File, empty bool, err error) {
	if file, err = os.Open(f.store.Path(cache.Slices, f.keys[s])); err != nil {
		return nil, false, err
	}
	info, err := file.Stat()
	return file, err == nil && info.Size() == 0, err
}

// Cut puts every slice in the cache. A fault in the data, or a field that it
// does not have, is a [diag.Error].
func Cut(ctx context.Context, store *cache.Cache, wanted []*Slice) (Files, error) {
	scratch, err := store.Scratch()
	if err != nil {
		return Files{}, err
	}
	c := cutter{store: store, scratch: scratch, planned: map[string]bool{}}
	files := Files{store: store, keys: map[*Slice]string{}, parts: map[*Slice][]string{}}
	captured := map[string]Topic{}
	for _, s := range wanted {
		if files.keys[s], files.parts[s], err = c.plan(s); err != nil {
			return files, err
		}
		for _, topic := range s.Topics {
			captured[topic.Path] = topic
		}
	}
	files.Notices = Notices(slices.Collect(maps.Values(captured)))
	if err := each(ctx, c.passes, c.runPass); err != nil {
		return files, err
	}
	return files, each(ctx, c.merges, c.runMerge)
}

// Check reports the faults in slices that show without cutting them.
func Check(wanted []*Slice) error {
	var c cutter
	for _, s := range wanted {
		for _, topic := range s.Topics {
			c.passOver(topic).add(s, topic, nil)
		}
	}
	for _, p := range c.passes {
		r, err := openReader(p.topic, p.topic.Path, p.fields)
		if err != nil {
			return err
		}
		err = r.checkKeys()
		if _ = r.Close(); err != nil {
			return err
		}
	}
	return nil
}

type cutter struct {
	store   *cache.Cache
	scratch string
	planned map[string]bool
	passes  []*pass
	merges  []merge
}

// plan returns a slice's key and the files of its parts, and notes the work that it takes.
func (c *cutter) plan(s *Slice) (string, []string, error) {
	m := merge{slice: s}
	var identity []string
	for _, topic := range s.Topics {
		hash, err := c.store.HashFile(topic.Path)
		if err != nil {
			return "", nil, s.Pos.Errorf("%w", err)
		}
		key, asItIs := cache.Key(hash, s.identity(topic)), len(s.Topics) == 1 && !s.Replayed && !topic.Capture
		identity = append(identity, key, topic.Time, string(topic.Dates))
		if s.choosesAll() && !asItIs {
			m.parts = append(m.parts, topic.Path)
			continue
		}
		if out := c.newOutput(key); out != nil {
			c.passOver(topic).add(s, topic, out)
		}
		if asItIs {
			return key, nil, nil
		}
		m.parts = append(m.parts, c.store.Path(cache.Slices, key))
	}
	key := cache.Key(append(identity, fmt.Sprint(s.Replayed))...)
	if m.out = c.newOutput(key); m.out != nil {
		c.merges = append(c.merges, m)
	}
	return key, m.parts, nil
}

// newOutput returns nil for a slice that is cached, or already planned.
func (c *cutter) newOutput(key string) *output {
	if c.planned[key] || c.store.Has(cache.Slices, key) {
		return nil
	}
	c.planned[key] = true
	return &output{key: key, path: filepath.Join(c.scratch, key)}
}

func (c *cutter) passOver(topic Topic) *pass {
	for _, p := range c.passes {
		if t := p.topic; t.Path == topic.Path && t.Format == topic.Format && t.Time == topic.Time && t.Dates == topic.Dates {
			return p
		}
	}
	p := &pass{topic: topic, time: -1}
	c.passes = append(c.passes, p)
	return p
}

func (c *cutter) runPass(ctx context.Context, p *pass) error {
	if err := p.run(ctx); err != nil {
		return err
	}
	for _, f := range p.filters {
		if err := c.publish(f.out); err != nil {
			return err
		}
	}
	if p.whole == nil {
		return nil
	}
	return c.publish(p.whole)
}

func (c *cutter) runMerge(ctx context.Context, m merge) error {
	if err := m.run(ctx); err != nil {
		return err
	}
	return c.publish(m.out)
}

func (c *cutter) publish(out *output) error { return c.store.Publish(cache.Slices, out.key, out.path) }

func each[T any](ctx context.Context, jobs []T, run func(context.Context, T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(min(runtime.GOMAXPROCS(0), 4))
	for _, job := range jobs {
		group.Go(func() error { return run(ctx, job) })
	}
	return group.Wait()
}
