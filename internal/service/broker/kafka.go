package broker

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kfake"
)

// startKafka starts kfake as one broker, which gives clients its own address to come back to.
func startKafka(o order) (stop func(), err error) {
	options := []kfake.Opt{kfake.Ports(o.Port), kfake.DataDir(o.Dir), kfake.AllowAutoTopicCreation(), kfake.DefaultNumPartitions(o.Partitions)}
	for _, topic := range o.Topics {
		options = append(options, kfake.SeedTopics(int32(topic.Partitions), topic.Name))
	}
	cluster, err := kfake.NewCluster(options...)
	if err != nil {
		return nil, err
	}
	fmt.Println("kfake, a stand-in for Kafka, running")
	return cluster.Close, nil
}
