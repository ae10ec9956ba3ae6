// Pricer answers each request with a price, from the market as it was when the request was made.
package main

import (
	"encoding/json"
	"flag"
	"log"
	"time"
)

// The topics.
const (
	depthTopic     = "depth"
	referenceTopic = "reference"
	requestsTopic  = "requests"
	pricesTopic    = "prices"
)

type request struct {
	Received float64 `json:"received"`
	ID       int64   `json:"trade_id"`
	Product  string  `json:"product_id"`
	Side     string  `json:"side"`
}

type price struct {
	ID       int64     `json:"id"`
	Product  string    `json:"product"`
	Price    float64   `json:"price"`
	Open     string    `json:"open"`
	PricedAt time.Time `json:"priced_at"`
}

func main() {
	address := flag.String("bus", "nats://127.0.0.1:4222", "a nats://, kafka:// or mqtt:// URL")
	bug := flag.String("bug", "none", "plant a bug: race or slow")
	flag.Parse()
	m := newMarket(*bug)
	b, err := connect(*address)
	if err != nil {
		log.Fatal(err)
	}
	answer := func(r request) {
		text, _ := json.Marshal(m.price(r))
		if err := b.publish(pricesTopic, text); err != nil {
			log.Fatal(err)
		}
	}
	readers := map[string]chan<- []byte{
		depthTopic:     reader(m.applyDepth),
		referenceTopic: reader(m.applyReference),
		requestsTopic:  reader(func(r request) { go answer(r) }),
	}
	if err := b.subscribe([]string{depthTopic, referenceTopic, requestsTopic}, func(topic string, text []byte) { readers[topic] <- text }); err != nil {
		log.Fatal(err)
	}
	log.Print("ready")
	select {}
}

// reader handles the messages of one topic, in order.
func reader[T any](handle func(T)) chan<- []byte {
	queue := make(chan []byte, 100_000)
	go func() {
		for text := range queue {
			var message T
			if err := json.Unmarshal(text, &message); err != nil {
				log.Printf("skipped %.100q: %v", text, err)
			} else {
				handle(message)
			}
		}
	}()
	return queue
}
