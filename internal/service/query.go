package service

import (
	"context"

	"github.com/seatrial/seatrial/internal/table"
)

// Query is [Session.Query] by way of Stream.
func Query(ctx context.Context, s Session, sql string, args []table.Cell) (table.Table, error) {
	var result table.Spool
	defer result.Close()
	if err := s.Stream(ctx, sql, args, &result); err != nil {
		return table.Table{}, err
	}
	return table.Collect(ctx, &result)
}
