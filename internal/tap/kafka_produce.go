package tap

import (
	"encoding/binary"
	"hash/crc32"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// produce returns what to send to the broker. A fault touches only the topic whose call it is of.
func (s *kafkaSession) produce(call *kafkaCall, request *kmsg.ProduceRequest, frame []byte, head int) ([]byte, error) {
	passed, copies := *request, *request
	passed.Topics, copies.Topics, copies.TransactionID = nil, nil, nil
	for _, topic := range request.Topics {
		kept, fault, err := s.start(s.near, Call{Protocol: Kafka, Method: Publish, Target: kafkaTopic(topic.Topic, topic.TopicID), Partial: true})
		if err != nil {
			return nil, err
		} else if outcome := outcomeOf(fault.Kind); outcome != "ok" || request.Acks == 0 {
			s.journal.end(kept, outcome)
		}
		switch call.calls, call.lost = append(call.calls, kept), call.lost || fault.Kind == LostReply; fault.Kind {
		case Error, Drop:
			call.answers = append(call.answers, kafkaAnswer(topic, fault.Kind))
			continue
		case Duplicate:
			if again := anonymous(topic); again.Partitions != nil {
				copies.Topics = append(copies.Topics, again)
			}
		}
		passed.Topics = append(passed.Topics, topic)
	}
	if copies.Topics != nil {
		s.awaited.push(kafkaCall{id: call.id, ours: true})
		_, _ = s.far.out.Write(reframe(frame[:head], &copies))
	}
	switch call.emptied = passed.Topics == nil; {
	case call.answers == nil:
		return frame, nil
	case !call.emptied:
		return reframe(frame[:head], &passed), nil
	case request.Acks == 0:
		return nil, nil
	}
	// The broker's answer to a harmless request keeps the place of the made-up one.
	return kmsg.NewRequestFormatter().AppendRequest(nil, &kmsg.ApiVersionsRequest{}, int32(call.id)), nil
}

// anonymous returns the batches as a producer sends them again after it has restarted, when the
// broker cannot tell that it has them. Those of a transaction are left out, as there it always can.
func anonymous(topic kmsg.ProduceRequestTopic) kmsg.ProduceRequestTopic {
	const transactional, sumAt, summedFrom = 0x10, 17, 21
	partitions := topic.Partitions
	topic.Partitions = nil
	for _, p := range partitions {
		var batch kmsg.RecordBatch
		if batch.ReadFrom(p.Records) == nil && batch.Magic == 2 {
			if batch.Attributes&transactional != 0 {
				continue
			}
			batch.ProducerID, batch.ProducerEpoch, batch.FirstSequence = -1, -1, -1
			p.Records = batch.AppendTo(nil)
			binary.BigEndian.PutUint32(p.Records[sumAt:], crc32.Checksum(p.Records[summedFrom:], crc32.MakeTable(crc32.Castagnoli)))
		}
		topic.Partitions = append(topic.Partitions, p)
	}
	return topic
}

func kafkaAnswer(topic kmsg.ProduceRequestTopic, fault FaultKind) kmsg.ProduceResponseTopic {
	const unknownServerError = -1
	answer := kmsg.ProduceResponseTopic{Topic: topic.Topic, TopicID: topic.TopicID}
	for _, p := range topic.Partitions {
		partition := kmsg.NewProduceResponseTopicPartition()
		if partition.Partition = p.Partition; fault == Error {
			partition.ErrorCode = unknownServerError
		}
		answer.Partitions = append(answer.Partitions, partition)
	}
	return answer
}
