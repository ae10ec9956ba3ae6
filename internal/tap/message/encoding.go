package message

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
)

// Encodings are the kinds of compression that can be undone.
var Encodings = []string{"gzip", "deflate", "zstd"}

// ErrTooLarge reports a body that has passed [MaxBody].
var ErrTooLarge = fmt.Errorf("the body is larger than the limit of %d MiB", MaxBody>>20)

// ReadBody reads up to [MaxBody].
func ReadBody(r io.Reader) (string, error) {
	if r == nil || r == http.NoBody {
		return "", nil
	}
	body, err := io.ReadAll(io.LimitReader(r, MaxBody+1))
	if len(body) > MaxBody {
		return "", ErrTooLarge
	}
	return string(body), err
}

// Encoding names the compression of a body, or is "".
func Encoding(header http.Header) string {
	encoding := strings.ToLower(strings.Join(header["Content-Encoding"], ", "))
	if encoding == "identity" || encoding == "aws-chunked" {
		return ""
	}
	return strings.TrimPrefix(encoding, "x-")
}

// Decompress undoes an encoding. If the body is cut short, it returns what it could read, with the error.
func Decompress(encoding, body string) (_ string, err error) {
	var r io.Reader = strings.NewReader(body)
	switch encoding {
	case "":
		return body, nil
	case "gzip":
		r, err = gzip.NewReader(r)
	case "deflate":
		r, err = zlib.NewReader(r)
	case "zstd":
		var decoder *zstd.Decoder
		if decoder, err = zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(2*MaxBody)); err == nil {
			defer decoder.Close()
		}
		r = decoder
	default:
		err = fmt.Errorf("the encoding %s is not one of %s", encoding, strings.Join(Encodings, ", "))
	}
	if err != nil {
		return "", err
	}
	return ReadBody(r)
}

// A Compressor can pass on what it has been given so far.
type Compressor interface {
	io.WriteCloser
	Flush() error
}

// NewCompressor takes one of [Encodings].
func NewCompressor(encoding string, w io.Writer) Compressor {
	switch encoding {
	case "deflate":
		return zlib.NewWriter(w)
	case "zstd":
		encoder, _ := zstd.NewWriter(w, zstd.WithEncoderConcurrency(1))
		return encoder
	}
	return gzip.NewWriter(w)
}

// Compress takes one of [Encodings], or "".
func Compress(encoding, body string) string {
	if encoding == "" {
		return body
	}
	var out bytes.Buffer // which no write can fail
	w := NewCompressor(encoding, &out)
	_, _ = io.WriteString(w, body)
	_ = w.Close()
	return out.String()
}

// rewriteEncoded also sees into a gzip file that is sent as it is.
func rewriteEncoded(body string, header http.Header, visit Visitor) string {
	encoding := Encoding(header)
	if strings.HasPrefix(body, "\x1f\x8b\x08") {
		encoding = cmp.Or(encoding, "gzip")
	}
	return rewriteCompressed(encoding, body, func(plain string) string { return rewriteBody(plain, header, visit) })
}

func rewriteCompressed(encoding, body string, rewrite func(string) string) string {
	plain, err := Decompress(encoding, body)
	if err != nil {
		return rewrite(body)
	} else if changed := rewrite(plain); changed != plain {
		return Compress(encoding, changed)
	}
	return body
}
