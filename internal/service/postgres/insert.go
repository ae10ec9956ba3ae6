package postgres

import (
	"context"
	"io"

	"github.com/seatrial/seatrial/internal/record"
	"github.com/seatrial/seatrial/internal/service/postgres/script"
	"github.com/seatrial/seatrial/internal/table"
)

func (s *session) Insert(ctx context.Context, name string, rows table.Source) error {
	reader, writer := io.Pipe()
	written := make(chan error, 1)
	go func() {
		err := table.Write(ctx, writer, rows, record.CSV)
		written <- err
		_ = writer.CloseWithError(err)
	}()
	_, err := s.conn.CopyFrom(ctx, reader, "copy "+name+" from stdin (format csv, header)")
	_ = reader.Close()
	if unread := <-written; unread != nil && unread != io.ErrClosedPipe {
		return unread
	}
	if err != nil {
		return s.explain(ctx, err, script.Statement{})
	}
	return nil
}
