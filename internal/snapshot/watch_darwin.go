package snapshot

// watcher is never made here: macOS reports changes too late to rely on.
type watcher struct{}

func newWatcher() *watcher                  { return nil }
func (*watcher) add(_, _ string) error      { return nil }
func (*watcher) drain(map[string]bool) bool { return false }
func (*watcher) close()                     {}
