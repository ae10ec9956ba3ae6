// Feedgen makes up six seconds of a market, and writes a file for each topic to the folder market.
package main

import (
	"fmt"
	"log"
	"math/rand/v2"
	"os"
)

func main() {
	random, products, middles := rand.New(rand.NewPCG(1, 2)), []string{"AB-USD", "CD-USD"}, []int{10_000, 2_500}
	files := map[string][]byte{}
	add := func(topic string, ms int, format string, args ...any) {
		files[topic] = fmt.Appendf(files[topic], `{"received":%.3f,%s}`+"\n", 1_700_000_000+float64(ms)/1000, fmt.Sprintf(format, args...))
	}
	cents := func(n int) string { return fmt.Sprintf("%d.%02d", n/100, n%100) }
	for tick := range 301 {
		i, ms := tick%2, tick*20
		old := middles[i]
		middles[i] += random.IntN(9) - 4
		add("depth", ms, `"product_id":%q,"changes":[["buy",%q,"0"],["sell",%q,"0"],["buy",%q,"5"],["sell",%q,"5"]]`,
			products[i], cents(old-2), cents(old+2), cents(middles[i]-2), cents(middles[i]+2))
		if tick%5 == 3 {
			add("reference", ms+5, `"trade_id":%d,"product_id":%q,"open_24h":%q`, tick, products[i], []string{"99.50", "25.25"}[i])
			add("requests", ms+6, `"trade_id":%d,"product_id":%q,"side":%q`, tick, products[i], []string{"buy", "sell"}[random.IntN(2)])
		}
	}
	for topic, text := range files {
		if err := os.WriteFile("market/"+topic+".jsonl", text, 0o644); err != nil {
			log.Fatal(err)
		}
	}
}
