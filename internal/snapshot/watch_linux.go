package snapshot

import (
	"encoding/binary"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// watcher learns from inotify which paths were touched. The kernel queues an
// event before the call that caused it returns, so none is ever late.
type watcher struct {
	fd      int
	folders map[int]string
	watched map[string]bool
	buffer  [16 << 10]byte
	blind   bool // a folder may have been replaced, so some writes may go unreported
}

// newWatcher returns nil if the user may have no more of them.
func newWatcher() *watcher {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil
	}
	return &watcher{fd: fd, folders: map[int]string{}, watched: map[string]bool{}}
}

func (w *watcher) add(root, folder string) error {
	const events = unix.IN_MODIFY | unix.IN_ATTRIB | unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVE
	id, err := unix.InotifyAddWatch(w.fd, filepath.Join(root, folder), events|unix.IN_DONT_FOLLOW|unix.IN_ONLYDIR)
	w.folders[id], w.watched[folder] = folder, true
	return err
}

// drain adds the paths that were touched since the last call, and reports whether those are all of them.
func (w *watcher) drain(touched map[string]bool) (complete bool) {
	for {
		n, err := unix.Read(w.fd, w.buffer[:])
		if err != nil {
			return !w.blind && err == unix.EAGAIN
		}
		for events := w.buffer[:n]; len(events) > 0; {
			id, mask := int(int32(binary.NativeEndian.Uint32(events))), binary.NativeEndian.Uint32(events[4:])
			end := unix.SizeofInotifyEvent + int(binary.NativeEndian.Uint32(events[12:]))
			if name := unix.ByteSliceToString(events[unix.SizeofInotifyEvent:end]); name != "" {
				path := filepath.Join(w.folders[id], name)
				touched[path] = true
				w.blind = w.blind || w.watched[path] && mask&unix.IN_ATTRIB == 0
			}
			// The events that were lost may have told of a folder.
			w.blind = w.blind || mask&unix.IN_Q_OVERFLOW != 0
			events = events[end:]
		}
	}
}

func (w *watcher) close() { _ = unix.Close(w.fd) }
