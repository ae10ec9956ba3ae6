package main

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"
)

type aircraft struct{ icao24, callsign string }

type position struct {
	aircraft
	seen                time.Time
	latitude, longitude float64
	altitude            *int // in feet; nil on the ground
}

var columns = []string{"timestamp", "icao24", "callsign", "latitude", "longitude", "altitude"}

func readPositions(r io.Reader) ([]position, error) {
	reader := csv.NewReader(r)
	header, err := reader.Read()
	if err != nil {
		return nil, fmt.Errorf("read the header: %w", err)
	}
	if len(header) < len(columns) || !slices.Equal(header[:len(columns)], columns) {
		return nil, fmt.Errorf("the columns must start with %v", columns)
	}
	var positions []position
	for {
		fields, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return positions, nil
		} else if err != nil {
			return nil, err
		}
		p, err := parsePosition(fields)
		if err != nil {
			line, _ := reader.FieldPos(0)
			return nil, fmt.Errorf("line %d: %w", line, err)
		}
		positions = append(positions, p)
	}
}

func parsePosition(fields []string) (position, error) {
	var errs []error
	number := func(column int) float64 {
		value, err := strconv.ParseFloat(fields[column], 64)
		if err != nil {
			errs = append(errs, fmt.Errorf("%s is %q, not a number", columns[column], fields[column]))
		}
		return value
	}
	p := position{aircraft: aircraft{fields[1], fields[2]}, seen: time.UnixMilli(int64(number(0))), latitude: number(3), longitude: number(4)}
	if fields[5] != "" {
		p.altitude = new(int(number(5)))
	}
	return p, errors.Join(errs...)
}
