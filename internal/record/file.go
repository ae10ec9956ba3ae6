// Package record splits CSV, TSV and JSON Lines into records and fields.
//
// Unlike encoding/csv, a [Reader] keeps each record's bytes, so that a slice
// of a feed reaches a program unchanged, and it tells an empty field from a
// quoted empty one, which is how CSV tells NULL from "".
package record

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Format is a way to write records.
type Format string

// The formats.
const (
	CSV   Format = "csv"
	TSV   Format = "tsv"
	JSONL Format = "jsonl"
)

// Formats lists the formats by name.
var Formats = []string{string(CSV), string(TSV), string(JSONL)}

// Separator is the format's usual byte between fields.
func (f Format) Separator() byte {
	if f == TSV {
		return '\t'
	}
	return ','
}

// Ext returns the extension of path in lower case, ignoring one of compression.
func Ext(path string) string {
	path = strings.ToLower(path)
	switch ext := filepath.Ext(path); ext {
	case ".gz", ".zst", ".zstd":
		return filepath.Ext(strings.TrimSuffix(path, ext))
	default:
		return ext
	}
}

// FormatOf returns the format that a file's name declares, or "".
func FormatOf(path string) Format {
	switch Ext(path) {
	case ".csv":
		return CSV
	case ".tsv", ".tab":
		return TSV
	case ".jsonl", ".ndjson":
		return JSONL
	}
	return ""
}

type textFile struct {
	io.Reader
	close func() error
}

func (f textFile) Close() error { return f.close() }

// Open reads a text file, decompressed as its name says and without its byte order mark.
func Open(path string) (io.ReadCloser, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	text := textFile{Reader: file, close: file.Close}
	switch strings.ToLower(filepath.Ext(path)) {
	case ".gz":
		text.Reader, err = gzip.NewReader(file)
	case ".zst", ".zstd":
		var decoder *zstd.Decoder
		decoder, err = zstd.NewReader(file)
		text = textFile{Reader: decoder, close: func() error { decoder.Close(); return file.Close() }}
	}
	if err != nil {
		_ = file.Close()
		return nil, fmt.Errorf("cannot decompress: %w", err)
	}
	text.Reader = transform.NewReader(text.Reader, unicode.BOMOverride(transform.Nop))
	return text, nil
}

type plainWriter struct{ io.Writer }

func (plainWriter) Close() error { return nil }

// Compress returns a writer that compresses as a file's name says. Closing it leaves w open.
func Compress(w io.Writer, path string) io.WriteCloser {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".gz":
		return gzip.NewWriter(w)
	case ".zst", ".zstd":
		encoder, _ := zstd.NewWriter(w) // only an option can be wrong
		return encoder
	}
	return plainWriter{w}
}
