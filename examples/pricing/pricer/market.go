package main

import (
	"slices"
	"strconv"
	"sync"
	"time"
)

type depth struct {
	Received float64     `json:"received"`
	Product  string      `json:"product_id"`
	Bids     [][2]string `json:"bids"` // price and size
	Asks     [][2]string `json:"asks"`
	Changes  [][3]string `json:"changes"` // side, price and size
}

type reference struct {
	ID   int64  `json:"trade_id"`
	Open string `json:"open_24h"`
}

// quote is the top of a book, from a time on.
type quote struct{ since, bid, ask float64 }

type book struct {
	bids, asks levels
	quotes     []quote
}

// market goes by the times in the messages and never by the clock, so its
// answers do not depend on the speed, or on which topic is read first.
type market struct {
	bug string

	mu         sync.Mutex
	changed    sync.Cond
	books      map[string]*book
	opens      map[int64]string // by request
	now        float64          // of the latest depth
	checkpoint float64
}

func newMarket(bug string) *market {
	m := &market{bug: bug, books: map[string]*book{}, opens: map[int64]string{}}
	m.changed.L = &m.mu
	return m
}

func (m *market) applyReference(r reference) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.opens[r.ID] = r.Open
	m.changed.Broadcast()
}

func (m *market) applyDepth(d depth) {
	m.mu.Lock()
	defer m.mu.Unlock()
	b := m.books[d.Product]
	if b == nil {
		b = &book{}
		m.books[d.Product] = b
	}
	b.apply(d)
	remembered := 60.0 // seconds
	if m.bug == "race" {
		remembered = 0.45
	}
	for len(b.quotes) > 1 && b.quotes[1].since < d.Received-remembered {
		b.quotes = b.quotes[1:]
	}
	m.now = d.Received
	m.changed.Broadcast()

	// The slow path: a checkpoint that takes 50 ms for each 100 ms of the market. At 1x, there is time for that.
	if m.bug == "slow" && d.Received >= m.checkpoint {
		time.Sleep(50 * time.Millisecond)
		m.checkpoint = max(m.checkpoint, d.Received-0.1) + 0.1
	}
}

// levels is the prices that have some size, in rising order.
type levels []float64

func (l *levels) set(price, size string) {
	level, _ := strconv.ParseFloat(price, 64)
	amount, _ := strconv.ParseFloat(size, 64)
	if i, there := slices.BinarySearch(*l, level); amount > 0 && !there {
		*l = slices.Insert(*l, i, level)
	} else if amount <= 0 && there {
		*l = slices.Delete(*l, i, i+1)
	}
}

func (b *book) apply(d depth) {
	for _, level := range slices.Backward(d.Bids) { // the best comes first
		b.bids.set(level[0], level[1])
	}
	for _, level := range d.Asks {
		b.asks.set(level[0], level[1])
	}
	for _, change := range d.Changes {
		if change[0] == "buy" {
			b.bids.set(change[1], change[2])
		} else {
			b.asks.set(change[1], change[2])
		}
	}
	if len(b.bids) > 0 && len(b.asks) > 0 {
		b.quotes = append(b.quotes, quote{d.Received, b.bids[len(b.bids)-1], b.asks[0]})
	}
}

// price waits until the depth has passed the time of the request, and its reference data has come.
func (m *market) price(r request) price {
	// The race: a credit check of 200 ms comes before the quote is read, and the depth
	// reader forgets quotes after 450 ms of the market. At 1x, the check always wins.
	if m.bug == "race" {
		time.Sleep(200 * time.Millisecond)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for m.now <= r.Received || m.opens[r.ID] == "" {
		m.changed.Wait()
	}
	p := price{ID: r.ID, Product: r.Product, Open: m.opens[r.ID], PricedAt: time.Now()}
	if b := m.books[r.Product]; b != nil {
		for i, q := range b.quotes {
			if i > 0 && q.since > r.Received {
				break
			} else if p.Price = q.bid; r.Side == "buy" {
				p.Price = q.ask
			}
		}
	}
	return p
}
