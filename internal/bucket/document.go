package bucket

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"sync"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/sync/errgroup"
)

// A document is a value as compressed JSON.
var (
	encoder = sync.OnceValues(func() (*zstd.Encoder, error) { return zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1)) })
	decoder = sync.OnceValues(func() (*zstd.Decoder, error) { return zstd.NewReader(nil) })
)

// Writer is [Bucket.Put] or [Bucket.Create].
type Writer func(ctx context.Context, key string, content io.ReadSeeker, size int64) error

// Save writes a document.
func Save[T any](ctx context.Context, write Writer, key string, value T) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	compressor, err := encoder()
	if err != nil {
		return err
	}
	text = compressor.EncodeAll(text, nil)
	return write(ctx, key, bytes.NewReader(text), int64(len(text)))
}

// Load reads a document.
func Load[T any](ctx context.Context, b *Bucket, key string) (value T, _ error) {
	content, err := b.Get(ctx, key)
	if err != nil {
		return value, err
	}
	defer content.Close()
	text, err := io.ReadAll(content)
	if err != nil {
		return value, b.explain("read", err)
	}
	decompressor, err := decoder()
	if err == nil {
		text, err = decompressor.DecodeAll(text, nil)
	}
	if err == nil {
		err = json.Unmarshal(text, &value)
	}
	if err != nil {
		return value, fmt.Errorf("%s in %s is damaged: %w", key, b.URL, err)
	}
	return value, nil
}

// Each calls do for each item, several at once, until one fails.
func Each[T any](ctx context.Context, items []T, do func(context.Context, T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(Parallel)
	for _, item := range items {
		group.Go(func() error {
			if err := context.Cause(ctx); err != nil {
				return err
			}
			return do(ctx, item)
		})
	}
	return group.Wait()
}
