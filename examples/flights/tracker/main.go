// Tracker reads aircraft positions as CSV, and stores the flights that they make in DATABASE_URL.
package main

import (
	"context"
	"fmt"
	"os"

	"github.com/jackc/pgx/v5"
)

func main() {
	if err := track(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, "tracker:", err)
		os.Exit(1)
	}
}

func track(ctx context.Context) error {
	positions, err := readPositions(os.Stdin)
	if err != nil {
		return err
	}
	conn, err := pgx.Connect(ctx, os.Getenv("DATABASE_URL"))
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	flights := intoFlights(positions)
	err = pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error {
		for _, f := range flights {
			if err := store(ctx, tx, f); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil {
		fmt.Println("flights:", len(flights))
	}
	return err
}

// store leaves a flight alone if it is there already, so that a feed can be played again.
func store(ctx context.Context, tx pgx.Tx, f flight) error {
	first, last := f[0], f[len(f)-1]
	rows, _ := tx.Query(ctx, `
		insert into flights (icao24, callsign, first_seen, last_seen, positions, max_altitude, heading, distance_km)
		values ($1, $2, $3, $4, $5, $6, $7, $8) on conflict do nothing returning id`,
		first.icao24, first.callsign, first.seen, last.seen, len(f), f.maxAltitude(), f.heading(), f.distance())
	ids, err := pgx.CollectRows(rows, pgx.RowTo[int64])
	if err != nil || len(ids) == 0 {
		return err
	}
	_, err = tx.CopyFrom(ctx, pgx.Identifier{"positions"}, []string{"flight_id", "seen", "latitude", "longitude", "altitude"},
		pgx.CopyFromSlice(len(f), func(i int) ([]any, error) {
			return []any{ids[0], f[i].seen, f[i].latitude, f[i].longitude, f[i].altitude}, nil
		}))
	return err
}
