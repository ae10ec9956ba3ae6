package table

import "context"

// Ahead returns a source that is read on another core, a little ahead of its cursor.
func Ahead(source Source) Source { return ahead{source} }

type ahead struct{ Source }

type aheadCursor struct {
	full, spare chan []byte
	stop        context.CancelFunc
	err         error // set before full is closed
	batch, rest []byte
	row         []Cell
}

func (a ahead) Open() (Cursor, error) {
	const batches, batchSize = 4, 64 << 10
	ctx, stop := context.WithCancel(context.Background())
	c := &aheadCursor{full: make(chan []byte, batches), spare: make(chan []byte, batches), stop: stop}
	for range batches - 1 {
		c.spare <- nil
	}
	go func() {
		defer close(c.full)
		var batch []byte
		c.err = Each(ctx, a.Source, func(row []Cell) error {
			if batch = appendRow(batch, nil, row); len(batch) < batchSize {
				return nil
			}
			c.full <- batch
			select {
			case batch = <-c.spare:
			case <-ctx.Done():
				batch = nil
			}
			return ctx.Err()
		})
		if len(batch) > 0 {
			c.full <- batch
		}
	}()
	return c, nil
}

func (c *aheadCursor) Close() { c.stop() }

func (c *aheadCursor) Next() ([]Cell, error) {
	if len(c.rest) == 0 {
		if c.batch != nil {
			c.spare <- c.batch[:0]
		}
		if c.batch = <-c.full; c.batch == nil {
			return nil, c.err
		}
		c.rest = c.batch
	}
	size := frameSize(c.rest)
	c.row, c.rest = decodeRow(c.row[:0], c.rest[frameHead:size]), c.rest[size:]
	return c.row, nil
}
