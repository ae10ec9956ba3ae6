package bus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/seatrial/seatrial/internal/feed"
)

type partition struct {
	topic  string
	number int32
}

// kafkaSubscription reads partitions directly, so that no group knows of it.
type kafkaSubscription struct {
	life
	Interest
	client  *kgo.Client
	dropped atomic.Int64

	mu   sync.Mutex
	next map[partition]int64 // the offset to be received
}

// What ListOffsets takes in place of a time.
const (
	latest   = -1
	earliest = -2
)

func subscribeToKafka(ctx context.Context, b Broker, interest Interest) (*kafkaSubscription, error) {
	// The markers of transactions take up offsets, so Sync must see them.
	client, err := connectKafka(ctx, b, kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords(),
		kgo.FetchMaxWait(250*time.Millisecond), kgo.FetchMaxBytes(8<<20), kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{}))
	if err != nil {
		return nil, err
	}
	s := &kafkaSubscription{life: newLife(), Interest: interest, client: client, next: map[partition]int64{}}
	from := int64(latest)
	if interest.FromStart {
		from = earliest
	}
	if _, err := s.discover(ctx, from); err != nil {
		client.Close()
		return nil, err
	}
	go s.deliver()
	go s.watch()
	return s, nil
}

// watch looks for new topics and partitions: often while a pattern has none yet.
func (s *kafkaSubscription) watch() {
	const patience = time.Minute
	for failing := time.Now(); s.ctx.Err() == nil; {
		pause := 2 * time.Second
		if s.waiting() {
			pause = 100 * time.Millisecond
		}
		_, _ = await(s.ctx, s.life, time.After(pause))
		if _, err := s.discover(s.ctx, earliest); err == nil {
			failing = time.Now()
		} else if time.Since(failing) > patience {
			s.end(err)
		}
	}
}

func (s *kafkaSubscription) waiting() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(s.Topics, func(pattern string) bool {
		for p := range s.next {
			if Kafka.Matches(pattern, p.topic) {
				return false
			}
		}
		return true
	})
}

// discover starts to read the partitions that are new, and returns them all.
func (s *kafkaSubscription) discover(ctx context.Context, from int64) (all []partition, err error) {
	request := kmsg.NewPtrMetadataRequest()
	if !slices.ContainsFunc(s.Topics, func(pattern string) bool { return strings.Contains(pattern, "*") }) {
		for _, topic := range s.Topics {
			request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &topic})
		}
	}
	metadata, err := request.RequestWith(ctx, s.client)
	if err != nil {
		return nil, err
	}
	for _, topic := range metadata.Topics {
		if err := kerr.ErrorForCode(topic.ErrorCode); err != nil && !kerr.IsRetriable(err) {
			return nil, err
		} else if topic.Topic != nil && Kafka.Filter(s.Topics)(*topic.Topic) {
			for _, p := range topic.Partitions {
				all = append(all, partition{*topic.Topic, p.Partition})
			}
		}
	}
	s.mu.Lock()
	fresh := slices.DeleteFunc(slices.Clone(all), func(p partition) bool { _, known := s.next[p]; return known })
	s.mu.Unlock()
	starts, err := s.offsets(ctx, fresh, from)
	s.mu.Lock()
	defer s.mu.Unlock()
	added := map[string]map[int32]kgo.Offset{}
	for p, offset := range starts {
		if _, known := s.next[p]; known {
			continue
		} else if added[p.topic] == nil {
			added[p.topic] = map[int32]kgo.Offset{}
		}
		s.next[p], added[p.topic][p.number] = offset, kgo.NewOffset().At(offset)
	}
	s.client.AddConsumePartitions(added)
	return all, err
}

func (s *kafkaSubscription) offsets(ctx context.Context, partitions []partition, which int64) (map[partition]int64, error) {
	if len(partitions) == 0 {
		return nil, nil
	}
	request := kmsg.NewPtrListOffsetsRequest()
	request.IsolationLevel = 1 // committed
	for i, p := range partitions {
		if i == 0 || p.topic != partitions[i-1].topic {
			request.Topics = append(request.Topics, kmsg.ListOffsetsRequestTopic{Topic: p.topic})
		}
		asked, topic := kmsg.NewListOffsetsRequestTopicPartition(), &request.Topics[len(request.Topics)-1]
		asked.Partition, asked.Timestamp = p.number, which
		topic.Partitions = append(topic.Partitions, asked)
	}
	response, err := request.RequestWith(ctx, s.client)
	if err != nil {
		return nil, err
	}
	offsets := map[partition]int64{}
	for _, topic := range response.Topics {
		for _, p := range topic.Partitions {
			if err := kerr.ErrorForCode(p.ErrorCode); err != nil {
				return nil, fmt.Errorf("%s: %w", topic.Topic, err)
			}
			offsets[partition{topic.Topic, p.Partition}] = p.Offset
		}
	}
	return offsets, nil
}

func (s *kafkaSubscription) deliver() {
	defer close(s.done)
	var m feed.Message
	for s.ctx.Err() == nil {
		fetches := s.client.PollFetches(s.ctx)
		fetches.EachError(func(topic string, _ int32, err error) {
			if _, lost := errors.AsType[*kgo.ErrDataLoss](err); lost {
				s.dropped.Add(1)
			} else if refused, ok := errors.AsType[*kerr.Error](err); ok && !refused.Retriable {
				s.end(fmt.Errorf("read %s: %w", topic, err))
			}
		})
		for _, r := range byTime(fetches) {
			m = feed.Message{Topic: r.Topic, Key: r.Key, Value: r.Value, Headers: m.Headers[:0]}
			for _, h := range r.Headers {
				m.Headers = append(m.Headers, feed.Header{Name: h.Key, Value: h.Value})
			}
			if !r.Attrs.IsControl() {
				s.Receive(&m)
			}
		}
		s.advance(fetches)
	}
}

// advance notes how far each partition has been read, and counts what the broker deleted before it could be.
func (s *kafkaSubscription) advance(fetches kgo.Fetches) {
	s.mu.Lock()
	defer s.mu.Unlock()
	fetches.EachPartition(func(fetched kgo.FetchTopicPartition) {
		if p, n := (partition{fetched.Topic, fetched.Partition}), len(fetched.Records); n > 0 {
			s.dropped.Add(max(min(fetched.LogStartOffset, fetched.Records[0].Offset)-s.next[p], 0))
			s.next[p] = fetched.Records[n-1].Offset + 1
		}
	})
}

// byTime merges the partitions of one poll by their timestamps. Each keeps its own order.
func byTime(fetches kgo.Fetches) []*kgo.Record {
	var records []*kgo.Record
	fetches.EachPartition(func(p kgo.FetchTopicPartition) {
		for i, r := range p.Records {
			if i > 0 && r.Timestamp.Before(p.Records[i-1].Timestamp) {
				r.Timestamp = p.Records[i-1].Timestamp
			}
		}
		records = append(records, p.Records...)
	})
	slices.SortStableFunc(records, func(a, b *kgo.Record) int { return a.Timestamp.Compare(b.Timestamp) })
	return records
}

func (s *kafkaSubscription) Sync(ctx context.Context) error {
	partitions, err := s.discover(ctx, earliest)
	if err != nil {
		return err
	}
	ends, err := s.offsets(ctx, partitions, latest)
	for err == nil && !s.reached(ends) {
		_, err = await(ctx, s.life, time.After(time.Millisecond))
	}
	return cmp.Or(err, context.Cause(s.ctx))
}

func (s *kafkaSubscription) reached(ends map[partition]int64) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for p, end := range ends {
		if s.next[p] < end {
			return false
		}
	}
	return true
}

func (s *kafkaSubscription) Dropped() int64 { return s.dropped.Load() }

func (s *kafkaSubscription) Close() {
	s.end(net.ErrClosed)
	<-s.done
	s.client.Close()
}
