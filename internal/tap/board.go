// Package tap sits on the edges between services, and answers for those that are not there.
//
// A [Board] holds the taps of one environment. A tap passes a connection on
// byte for byte, and reads along: it tells the protocol from the first bytes,
// and notes each call in the [Journal]. What it cannot read, it only passes on.
// Each protocol is a file.
//
// The folders below are what a tap can answer with: stubs and recordings.
package tap

import (
	"context"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
)

// Network is where the taps listen and dial: a sandbox.
type Network interface {
	Dial(ctx context.Context, network, address string) (net.Conn, error)
	Listen(ctx context.Context, network, address string) (net.Listener, error)
}

// Edge is a caller and the service that it calls. From is "" if the caller cannot be told.
type Edge struct {
	From string `json:"from,omitempty"`
	To   string `json:"to"`
}

// Tap is one listener. At most one of Target, Responder, Hosts and Trip is set.
type Tap struct {
	Edge
	Addr string

	Target string // the address to pass connections on to

	Responder Responder // answers HTTP itself
	TLS       bool

	Hosts []Host // it is an HTTP proxy to these, and to nowhere else

	Trip func() // the service is not there; this hears of any caller
}

// A Responder answers requests in the place of a service.
type Responder interface {
	// Respond writes a response or, having written nothing, says why it has none.
	Respond(http.ResponseWriter, *http.Request) *Miss
}

// A Board is safe for concurrent use, but for Open and Close.
type Board struct {
	network Network
	faults  atomic.Pointer[Injector]

	mu    sync.Mutex
	taps  []Tap
	shift *shift
}

// shift is a board from one Open to the next Close. Nothing of one test reaches the shift of another.
type shift struct {
	*Board
	ctx     context.Context
	cancel  context.CancelFunc
	journal *Journal

	work     sync.WaitGroup
	handlers sync.RWMutex // read-locked by each HTTP handler
	doors    []*door
	refuses  func(Edge) bool // or nil; it holds for a tap that is added later too
}

// NewBoard returns an open board with no taps.
func NewBoard(network Network) *Board {
	b := &Board{network: network}
	b.begin()
	return b
}

func (b *Board) begin() {
	b.shift = &shift{Board: b, journal: &Journal{}}
	b.shift.ctx, b.shift.cancel = context.WithCancel(context.Background())
}

// Add starts a tap, which lasts as long as the board.
func (b *Board) Add(tap Tap) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.shift.ctx.Err() == nil {
		if err := b.shift.listen(tap); err != nil {
			return err
		}
	}
	b.taps = append(b.taps, tap)
	return nil
}

// Close ends every connection and every fault, and waits until nothing is being answered.
func (b *Board) Close() {
	b.faults.Store(nil)
	b.mu.Lock()
	s := b.shift
	s.cancel()
	for _, d := range s.doors {
		d.shut()
	}
	b.mu.Unlock()
	s.work.Wait()
	s.handlers.Lock()
	defer s.handlers.Unlock()
}

// Open starts the taps of a closed board again, with an empty journal.
func (b *Board) Open() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.begin()
	for _, tap := range b.taps {
		if err := b.shift.listen(tap); err != nil {
			return err
		}
	}
	return nil
}

// Journal has the calls since the board was opened.
func (b *Board) Journal() *Journal {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.shift.journal
}
