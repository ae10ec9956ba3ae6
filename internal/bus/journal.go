package bus

import (
	"context"
	"fmt"
	"sync"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/feed"
)

const maxJournal = 256 << 20

var errJournalFull = fmt.Errorf("the topics that messages steps read have carried more than the limit of %d MiB", maxJournal>>20)

// A Journal keeps all that some topics carry. The zero Journal is empty, and does not listen.
type Journal struct {
	kind         Kind
	subscription Subscription

	mu       sync.Mutex
	messages []feed.Message
	size     int
	dropped  int64
}

// Listen adds what the topics carry from now on or, on Kafka with fromStart, starts again with all that it has.
func (j *Journal) Listen(ctx context.Context, b Broker, topics []string, fromStart bool) (err error) {
	if j.Close(); fromStart && b.Kind == Kafka {
		j.Reset()
	}
	if j.kind = b.Kind; len(topics) > 0 {
		j.subscription, err = b.Subscribe(ctx, Interest{Topics: topics, FromStart: fromStart, Receive: j.add})
	}
	return err
}

func (j *Journal) add(m *feed.Message) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.size += m.Size(); j.size <= maxJournal {
		j.messages = append(j.messages, m.Clone())
	}
}

// Sync waits for all that the broker has accepted.
func (j *Journal) Sync(ctx context.Context) error {
	if j.subscription == nil {
		return nil
	}
	return j.subscription.Sync(ctx)
}

// Read returns every message that the broker has accepted on the topics that fit a pattern.
func (j *Journal) Read(ctx context.Context, pattern string) (messages []feed.Message, err error) {
	if err := j.Sync(ctx); err != nil {
		return nil, err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	dropped := j.dropped
	if j.subscription != nil {
		dropped += j.subscription.Dropped()
	}
	if j.size > maxJournal {
		return nil, errJournalFull
	} else if dropped > 0 {
		return nil, fmt.Errorf("%s came too fast to be kept", diag.Count(int(dropped), "message"))
	}
	for _, m := range j.messages {
		if j.kind.Matches(pattern, m.Topic) {
			messages = append(messages, m)
		}
	}
	return messages, nil
}

// Close stops listening. The messages stay.
func (j *Journal) Close() {
	if j.subscription != nil {
		j.subscription.Close()
		j.subscription, j.dropped = nil, j.dropped+j.subscription.Dropped()
	}
}

// Reset stops listening, and forgets the messages.
func (j *Journal) Reset() {
	j.Close()
	j.messages, j.size, j.dropped = nil, 0, 0
}
