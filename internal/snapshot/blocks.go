package snapshot

import (
	"bytes"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// HeaderSize is the start of a block that [Options.TrustHeaders] speaks of.
const HeaderSize = 24

// Smaller files are quicker to read than to map.
const leastMapped = 16 * BlockSize

type header = [HeaderSize]byte

type chunk = [16 * BlockSize]byte

var chunks = sync.Pool{New: func() any { return new([2]chunk) }}

// changedBlocks visits the offset of each block of the original that the live
// file does not hold unchanged.
func (c *Copy) changedBlocks(e *entry, original, live *os.File, liveSize int64, visit func(offset int64) error) error {
	shared := e.size
	if liveSize < e.size {
		shared = liveSize - liveSize%BlockSize
	}
	var err error
	if trust := c.options.TrustHeaders; trust != nil && e.size >= leastMapped && e.size%BlockSize == 0 && trust(e.path) {
		err = c.compareHeaders(e, live, shared, visit)
	} else {
		err = compareContent(original, live, shared, visit)
	}
	for offset := shared; err == nil && offset < e.size; offset += BlockSize {
		err = visit(offset)
	}
	return err
}

func compareContent(original, live *os.File, size int64, visit func(offset int64) error) error {
	buffers := chunks.Get().(*[2]chunk)
	defer chunks.Put(buffers)
	for start := int64(0); start < size; start += int64(len(chunk{})) {
		n := min(int64(len(chunk{})), size-start)
		was, now := buffers[0][:n], buffers[1][:n]
		if _, err := original.ReadAt(was, start); err != nil {
			return err
		}
		if _, err := live.ReadAt(now, start); err != nil {
			return err
		}
		for at := int64(0); at < n; at += BlockSize {
			if end := min(at+BlockSize, n); !bytes.Equal(was[at:end], now[at:end]) {
				if err := visit(start + at); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// compareHeaders maps the live file once and keeps it: the page tables are the costly part.
func (c *Copy) compareHeaders(e *entry, live *os.File, size int64, visit func(offset int64) error) error {
	headers, err := e.headers()
	if err != nil {
		return err
	}
	if c.views[e.path] == nil {
		mapped, err := unix.Mmap(int(live.Fd()), 0, int(e.size), unix.PROT_READ, unix.MAP_SHARED)
		if err != nil {
			return os.NewSyscallError("mmap", err)
		}
		c.views[e.path] = mapped
	}
	mapped := c.views[e.path]
	for block, was := range headers[:size/BlockSize] {
		if header(mapped[block*BlockSize:]) != was {
			if err := visit(int64(block) * BlockSize); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *Copy) dropView(path string) {
	if mapped := c.views[path]; mapped != nil {
		_ = unix.Munmap(mapped)
		delete(c.views, path)
	}
}

func readHeaders(path string, size int64) ([]header, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	headers := make([]header, size/BlockSize)
	for block := range headers {
		if _, err := file.ReadAt(headers[block][:], int64(block)*BlockSize); err != nil {
			return nil, err
		}
	}
	return headers, nil
}
