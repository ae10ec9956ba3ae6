package sink

import (
	"bufio"
	"bytes"
	"cmp"
	"io"
	"net/http"
	"strconv"

	"github.com/seatrial/seatrial/internal/feed"
	"github.com/seatrial/seatrial/internal/record"
)

// response is what matters of an answer.
type response struct {
	status   int
	encoding string
	last     bool // on its connection
	body     bytes.Buffer
}

func (r *response) read(in *bufio.Reader, toHead bool) (err error) {
	r.body.Reset()
	if _, err := in.Peek(1); err != nil || !toHead && r.readPlain(in) {
		return err
	}
	asked := &http.Request{Method: http.MethodGet}
	if toHead {
		asked.Method = http.MethodHead
	}
	var full *http.Response
	for full == nil || full.StatusCode < http.StatusOK {
		if full, err = http.ReadResponse(in, asked); err != nil {
			return err
		}
	}
	r.status, r.encoding, r.last = full.StatusCode, full.Header.Get("Content-Encoding"), full.Close
	_, err = r.body.ReadFrom(io.LimitReader(full.Body, record.MaxSize))
	return cmp.Or(err, full.Body.Close())
}

// readPlain takes the usual answer without allocating: a 200 that has arrived whole, and whose length is all that frames it.
func (r *response) readPlain(in *bufio.Reader) bool {
	arrived, _ := in.Peek(in.Buffered())
	head, body, whole := bytes.Cut(arrived, []byte("\r\n\r\n"))
	if !whole || !bytes.HasPrefix(head, []byte("HTTP/1.1 200 ")) {
		return false
	}
	length := -1
	for line := range bytes.Lines(head) {
		name, value, _ := bytes.Cut(line, []byte(":"))
		is := func(text string) bool { return len(name) == len(text) && bytes.EqualFold(name, []byte(text)) }
		if value = bytes.TrimSpace(value); is("Content-Length") {
			var err error
			if length, err = strconv.Atoi(string(value)); err != nil {
				return false
			}
		} else if is("Transfer-Encoding") || is("Content-Encoding") || is("Connection") && !bytes.EqualFold(value, []byte("keep-alive")) {
			return false
		}
	}
	if length < 0 || length > len(body) {
		return false
	}
	r.status, r.encoding, r.last = http.StatusOK, "", false
	r.body.Write(body[:length])
	_, _ = in.Discard(len(arrived) - len(body) + length)
	return true
}

func (r *response) message(key []byte) *feed.Message {
	headers := []feed.Header{{Name: feed.Status, Value: []byte(strconv.Itoa(r.status))}}
	if r.encoding != "" {
		headers = append(headers, feed.Header{Name: "Content-Encoding", Value: []byte(r.encoding)})
	}
	return &feed.Message{Topic: Responses, Key: key, Headers: headers, Value: append([]byte{}, r.body.Bytes()...)}
}
