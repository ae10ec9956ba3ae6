package sink

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/feed"
)

// request is a message as HTTP/1.1 writes it. The standard client would take
// twice the time, and would repeat a request that got no answer.
type request struct {
	text   []byte
	number []byte
	due    time.Time
	next   *request
}

// These describe the connection that a request first came on.
var hopHeaders = []string{"Connection", "Content-Length", "Expect", "Keep-Alive", "Te", "Trailer", "Transfer-Encoding", "Upgrade"}

func (r *request) encode(m *feed.Message, server Server, number int64) error {
	method, hasMethod := m.Header(feed.Method)
	path, _ := m.Header(feed.Path)
	if !hasMethod {
		method = []byte(http.MethodPost)
	}
	if len(method) == 0 || bytes.ContainsAny(method, " \r\n") || bytes.ContainsAny(path, " \r\n") {
		return fmt.Errorf("%.100q and %.100q are not a method and a path", method, path)
	}
	if cap(r.text) > bufferSize {
		r.text = nil
	}
	text := append(append(r.text[:0], method...), ' ')
	if !bytes.HasPrefix(path, []byte("/")) {
		text = append(text, '/')
	}
	text = append(append(text, path...), " HTTP/1.1\r\n"...)
	if _, own := m.Header("Host"); !own {
		text = append(append(append(text, "Host: "...), server.Host...), "\r\n"...)
	}
	for _, h := range m.Headers {
		if h.IsProperty() || slices.ContainsFunc(hopHeaders, func(name string) bool { return strings.EqualFold(name, h.Name) }) {
			continue
		} else if h.Name == "" || strings.ContainsAny(h.Name, ": \r\n") || bytes.ContainsAny(h.Value, "\r\n") {
			return fmt.Errorf("%.100q with the value %.100q cannot be a header", h.Name, h.Value)
		}
		text = append(append(append(append(text, h.Name...), ": "...), h.Value...), "\r\n"...)
	}
	if len(m.Value) > 0 || string(method) != http.MethodGet {
		text = append(strconv.AppendInt(append(text, "Content-Length: "...), int64(len(m.Value)), 10), "\r\n"...)
	}
	r.text = append(append(text, "\r\n"...), m.Value...)
	if captured, ok := m.Header(feed.Request); ok {
		r.number = append(r.number[:0], captured...)
	} else {
		r.number = strconv.AppendInt(r.number[:0], number, 10)
	}
	return nil
}

func (r *request) title() string {
	line, _, _ := bytes.Cut(r.text, []byte(" HTTP/1.1\r\n"))
	return fmt.Sprintf("request %s (%.200s)", r.number, line)
}

// connection is one worker's.
type connection struct {
	*HTTP
	conn     net.Conn
	in       *bufio.Reader
	forget   func() bool
	used     time.Time
	out      []byte
	response response
}

func (c *connection) open() error {
	conn, err := c.Dial(c.ctx)
	if err == nil {
		c.conn, c.in, c.used = conn, bufio.NewReader(conn), time.Now()
		c.forget = context.AfterFunc(c.ctx, func() { _ = conn.Close() })
	}
	return err
}

func (c *connection) close() {
	if c.conn != nil {
		c.forget()
		_ = c.conn.Close()
		c.conn = nil
	}
}

// stale reports whether the server has closed a connection that was idle.
func (c *connection) stale() bool {
	if time.Since(c.used) < 500*time.Millisecond {
		return false
	}
	_ = c.conn.SetReadDeadline(time.Now().Add(50 * time.Microsecond))
	_, err := c.in.Peek(1)
	return c.conn.SetReadDeadline(time.Time{}) != nil || !errors.Is(err, os.ErrDeadlineExceeded)
}

// exchange sends the first request of each lane. It returns early if the server
// says that it is closing the connection, as it has then not acted on the rest.
func (c *connection) exchange(lanes []*lane) (answered int, err error) {
	if c.conn == nil || c.stale() {
		c.close()
		if err := c.open(); err != nil {
			return 0, err
		}
	}
	c.out = c.out[:0]
	for _, l := range lanes {
		c.out = append(c.out, l.first.text...)
	}
	_, writeErr := c.conn.Write(c.out)
	// Once the other workers have had their turn, the answer is likely to be there, which saves two system calls.
	runtime.Gosched()
	for ; answered < len(lanes) && c.conn != nil; answered++ {
		r := lanes[answered].first
		if err := c.response.read(c.in, bytes.HasPrefix(r.text, []byte("HEAD "))); err != nil {
			return answered, cmp.Or(writeErr, err)
		}
		if c.response.last || writeErr != nil && answered == len(lanes)-1 {
			c.close()
		}
		if !c.Accepts(c.response.status) {
			c.refuse(r, &c.response)
		}
		if c.Listen != nil {
			c.Listen(c.response.message(r.number), r.due)
		}
	}
	c.used = time.Now()
	return answered, nil
}
