package main

import (
	"math"
	"slices"
	"time"
)

// An aircraft that is silent for longer than this has landed.
const longestGap = 30 * time.Minute

// flight is the positions of one aircraft under one callsign, in order of time.
type flight []position

func intoFlights(positions []position) []flight {
	slices.SortStableFunc(positions, func(a, b position) int { return a.seen.Compare(b.seen) })
	var flights []flight
	current := map[aircraft]int{}
	for _, p := range positions {
		i, known := current[p.aircraft]
		var gap time.Duration
		if known {
			gap = p.seen.Sub(flights[i][len(flights[i])-1].seen)
		}
		switch {
		case !known || gap > longestGap:
			current[p.aircraft], flights = len(flights), append(flights, flight{p})
		case gap > 0: // otherwise two receivers heard the same message
			flights[i] = append(flights[i], p)
		}
	}
	return flights
}

func (f flight) maxAltitude() (highest *int) {
	for _, p := range f {
		if p.altitude != nil && (highest == nil || *p.altitude > *highest) {
			highest = p.altitude
		}
	}
	return highest
}

func (f flight) heading() string {
	if f[len(f)-1].longitude < f[0].longitude {
		return "westbound"
	}
	return "eastbound"
}

// distance adds up the great circles between positions, in kilometres.
func (f flight) distance() (total float64) {
	const earthRadius, radians = 6371, math.Pi / 180
	haversine := func(degrees float64) float64 { return math.Pow(math.Sin(degrees*radians/2), 2) }
	for i, to := range f[1:] {
		from := f[i]
		h := haversine(to.latitude-from.latitude) + math.Cos(from.latitude*radians)*math.Cos(to.latitude*radians)*haversine(to.longitude-from.longitude)
		total += 2 * earthRadius * math.Asin(math.Sqrt(h))
	}
	return total
}
