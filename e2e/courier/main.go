// Courier is a client of any bus, for the tests of its taps.
//
//	courier send URL TOPIC VALUE...   sends each in turn, and prints what came of it
//	courier relay URL FROM TO         sends on what it receives
package main

import (
	"context"
	"fmt"
	"log"
	"net"
	"net/url"
	"os"
	"time"

	"github.com/seatrial/seatrial/internal/bus"
	"github.com/seatrial/seatrial/internal/feed"
)

func main() {
	address, err := url.Parse(os.Args[2])
	if err != nil {
		log.Fatal(err)
	}
	broker := bus.Broker{Kind: bus.KindOf(address.Scheme), URL: address, Dial: new(net.Dialer).DialContext}
	publisher, err := broker.Publisher(context.Background())
	if err != nil {
		fmt.Println("not connected")
		log.Fatal(err)
	}
	send := func(topic string, value []byte) {
		if err = publisher.Publish(&feed.Message{Topic: topic, Value: value}); err == nil {
			err = publisher.Sync()
		}
		if err != nil {
			fmt.Println("not sent")
			log.Fatal(err)
		}
		fmt.Println("sent")
	}
	if os.Args[1] == "send" {
		for _, value := range os.Args[4:] {
			send(os.Args[3], []byte(value))
		}
		return
	}
	relay := func(m *feed.Message) { send(os.Args[4], m.Value) }
	if _, err := broker.Subscribe(context.Background(), bus.Interest{Topics: os.Args[3:4], FromStart: true, Receive: relay}); err != nil {
		log.Fatal(err)
	}
	fmt.Println("ready")
	time.Sleep(time.Hour)
}
