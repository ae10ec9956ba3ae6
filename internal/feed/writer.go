package feed

import (
	"errors"
	"os"
	"sync/atomic"
)

// The buffers of a writer's outputs share this much memory.
const bufferBudget = 16 << 20

// output is a slice being written. It holds no file open, as a run may have more slices than it may open files.
type output struct {
	key, path string
	buffer    []byte
}

// writer appends records to outputs. The system calls are made on another core.
type writer struct {
	header     []byte
	bufferSize int
	full       chan output
	spare      chan []byte
	done       chan error
	failed     atomic.Bool
}

func newWriter(header []byte, outputs int) *writer {
	// Outputs of like size fill up together.
	queue := min(outputs, 256) + 1
	w := &writer{
		header: header, bufferSize: min(max(bufferBudget/outputs, 2<<10), 128<<10),
		full: make(chan output, queue), spare: make(chan []byte, queue), done: make(chan error),
	}
	go func() {
		var err error
		for o := range w.full {
			if err == nil {
				err = appendFile(o.path, o.buffer)
				w.failed.Store(err != nil)
			}
			if cap(o.buffer) == w.bufferSize && len(w.spare) < queue {
				w.spare <- o.buffer[:0]
			}
		}
		w.done <- err
	}()
	return w
}

func appendFile(path string, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}

func (w *writer) write(o *output, raw []byte) {
	if o.buffer == nil {
		o.buffer = append(w.newBuffer(), w.header...)
	} else if len(o.buffer)+len(raw) > w.bufferSize {
		w.full <- *o
		o.buffer = w.newBuffer()
	}
	if o.buffer = append(o.buffer, raw...); len(o.buffer) > w.bufferSize {
		w.full <- *o
		o.buffer = w.newBuffer()
	}
}

func (w *writer) newBuffer() []byte {
	select {
	case buffer := <-w.spare:
		return buffer
	default:
		return make([]byte, 0, w.bufferSize)
	}
}

// finish writes the rest of an output. One with no record is an empty file.
func (w *writer) finish(o *output) {
	w.full <- *o
	o.buffer = nil
}

// close waits for all that was written.
func (w *writer) close() error {
	close(w.full)
	return <-w.done
}
