package feed

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/record"
)

// A CaptureWriter writes a file for each topic to a folder. It holds none of
// them open, as there may be thousands. After an error, it writes no more.
type CaptureWriter struct {
	dir      string
	files    map[string]*captureFile
	dirty    []*captureFile
	buffered int
	err      error
}

type captureFile struct {
	CaptureHeader
	path     string
	buffer   []byte
	messages int64
}

// ErrTooLong reports a message that could not be read back.
var ErrTooLong = fmt.Errorf("a message is longer than the limit of %d MiB", record.MaxSize>>20)

// CreateCapture makes a folder that only its owner can read. If it is there, it must be empty.
func CreateCapture(dir string) (*CaptureWriter, error) {
	entries, _ := os.ReadDir(dir)
	if slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() != "lost+found" }) {
		return nil, fmt.Errorf("%s is not empty, and a capture overwrites nothing", diag.Rel(dir))
	}
	return &CaptureWriter{dir: dir, files: map[string]*captureFile{}}, os.MkdirAll(dir, 0o700)
}

var unsafeInName = regexp.MustCompile(`^[.-]|[^A-Za-z0-9._-]`)

// Declare makes the file of a topic, unless it has one.
func (w *CaptureWriter) Declare(header CaptureHeader) error {
	if w.files[header.Topic] != nil || w.err != nil {
		return w.err
	}
	header.Format, header.Topic = CaptureFormat, strings.Clone(header.Topic)
	name := unsafeInName.ReplaceAllString(header.Topic, "_")
	f := &captureFile{CaptureHeader: header, path: filepath.Join(w.dir, name+".jsonl")}
	if _, err := os.Lstat(f.path); !errors.Is(err, fs.ErrNotExist) || name == "" || len(name) > 200 {
		f.path = filepath.Join(w.dir, fmt.Sprintf("%.200s_%.6x.jsonl", name, sha256.Sum256([]byte(header.Topic))))
	}
	line, _ := json.Marshal(header)
	w.files[header.Topic], w.err = f, appendFile(f.path, append(line, '\n'))
	return w.err
}

// Write adds a message to its topic's file. After [ErrTooLong], the writer goes on.
func (w *CaptureWriter) Write(m *Message) error {
	if err := w.Declare(CaptureHeader{Topic: m.Topic, Unframed: m.Unframed}); err != nil {
		return err
	}
	f := w.files[m.Topic]
	before := len(f.buffer)
	longer := AppendCaptured(f.buffer, m)
	if len(longer)-before >= record.MaxSize {
		return ErrTooLong
	} else if before == 0 {
		w.dirty = append(w.dirty, f)
	}
	f.buffer, f.messages, w.buffered = longer, f.messages+1, w.buffered+len(longer)-before
	if w.buffered > min(len(w.files), 64)<<17 {
		return w.Flush()
	}
	return nil
}

// Flush hands every message to the system, where it survives the end of the process.
func (w *CaptureWriter) Flush() error {
	const keptBuffers = 16
	for _, f := range w.dirty {
		if w.err == nil {
			w.err = appendFile(f.path, f.buffer)
		}
		if f.buffer = f.buffer[:0]; len(w.files) > keptBuffers {
			f.buffer = nil
		}
	}
	w.dirty, w.buffered = w.dirty[:0], 0
	return w.err
}

// Close marks each file as whole. Without that, it reads as one that was cut off.
func (w *CaptureWriter) Close(dropped int64) error {
	line, _ := json.Marshal(CaptureEnd{End: true, Dropped: dropped})
	_ = w.Flush()
	for _, f := range w.files {
		if w.err == nil {
			w.err = appendFile(f.path, append(line, '\n'))
		}
	}
	return w.err
}

// Written is a topic of a capture, and how many messages it has.
type Written struct {
	Topic
	Messages int64
}

// Topics returns the topics so far, by name.
func (w *CaptureWriter) Topics() (topics []Written) {
	for _, f := range slices.SortedFunc(maps.Values(w.files), func(a, b *captureFile) int { return cmp.Compare(a.Topic, b.Topic) }) {
		topics = append(topics, Written{f.apply(Topic{Path: f.path}), f.messages})
	}
	return topics
}
