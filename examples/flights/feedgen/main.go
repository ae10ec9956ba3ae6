// Feedgen prints the example's feed: made-up aircraft that cross the Alps on one morning.
package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"
)

func main() {
	random := rand.New(rand.NewPCG(1, 1))
	morning := time.Date(2024, 5, 17, 6, 0, 0, 0, time.UTC)
	var lines []string
	for n := range 24 {
		at := morning.Add(time.Duration(n) * 5 * time.Minute)
		latitude, longitude, track := 46+random.Float64(), 7+2*random.Float64(), 2*math.Pi*random.Float64()
		altitude, climb := 30000+1000*random.IntN(9), 100*(random.IntN(3)-1)
		for range 20 + random.IntN(20) {
			lines = append(lines, fmt.Sprintf("%d,%06x,SEA%d,%.4f,%.4f,%d", at.UnixMilli(), 0xf00000+n, 101+n, latitude, longitude, altitude))
			at, altitude, track = at.Add(30*time.Second), altitude+climb, track+(random.Float64()-0.5)/20
			latitude, longitude = latitude+0.06*math.Cos(track), longitude+0.09*math.Sin(track)
		}
	}
	slices.Sort(lines)
	fmt.Println("timestamp,icao24,callsign,latitude,longitude,altitude")
	for _, line := range lines {
		fmt.Println(line)
	}
}
