// Package forward carries connections from a listener to somewhere else, which is how they cross a seal.
package forward

import (
	"context"
	"io"
	"net"
	"sync"
)

// A Forwarder is safe for concurrent use.
type Forwarder struct {
	net.Listener
	cancel context.CancelFunc
	work   sync.WaitGroup
}

// Start forwards each connection to one that dial makes. If that fails, it calls failed, which may be nil.
func Start(listener net.Listener, dial func(context.Context) (net.Conn, error), failed func(error)) *Forwarder {
	ctx, cancel := context.WithCancel(context.Background())
	f := &Forwarder{Listener: listener, cancel: cancel}
	f.work.Go(func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			f.work.Go(func() {
				defer near.Close()
				if far, err := dial(ctx); err == nil {
					join(ctx, near, far)
				} else if failed != nil && ctx.Err() == nil {
					failed(err)
				}
			})
		}
	})
	return f
}

func join(ctx context.Context, near, far net.Conn) {
	end := func() { _, _ = near.Close(), far.Close() }
	defer end()
	defer context.AfterFunc(ctx, end)()
	var both sync.WaitGroup
	carry := func(to, from net.Conn) {
		// Without the wrappers, each connection would hold two pipes for splice.
		_, err := io.Copy(struct{ io.Writer }{to}, struct{ io.Reader }{from})
		if half, ok := to.(interface{ CloseWrite() error }); err != nil || !ok || half.CloseWrite() != nil {
			end()
		}
	}
	both.Go(func() { carry(near, far) })
	carry(far, near)
	both.Wait()
}

// Close stops listening, and ends every connection.
func (f *Forwarder) Close() error {
	err := f.Listener.Close()
	f.cancel()
	f.work.Wait()
	return err
}
