package tap

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"net/http"
	"regexp"
	"strconv"
	"strings"
)

var requestLine = regexp.MustCompile(`^[A-Z-]+ [^ \r\n]+ HTTP/1\.[01]\r?\n`)

func opensHTTP1(first []byte) bool { return requestLine.Match(first) }

// http1Session passes on one request at a time.
type http1Session struct {
	*link
	asked      chan http1Call
	answered   chan bool // closed once the connection is no longer HTTP
	unanswered bool      // the last request is yet to be taken from there

	requestHead, responseHead headReader
}

type http1Call struct {
	*Call
	request *http.Request
	lost    bool
}

func newHTTP1(l *link) session {
	return &http1Session{link: l, asked: make(chan http1Call, 1), answered: make(chan bool, 1)}
}

// headReader lets the standard parser read a head without taking it from the connection.
type headReader struct {
	source bytes.Reader
	reader *bufio.Reader
}

func (h *headReader) of(head []byte) *bufio.Reader {
	if h.source.Reset(head); h.reader == nil {
		h.reader = bufio.NewReader(nil)
	}
	h.reader.Reset(&h.source)
	return h.reader
}

func endOfHead(text []byte) int {
	for start := 0; ; {
		n := endOfLine(text[start:])
		if n < 0 {
			return -1
		} else if start += n; start > n && (n == 1 || n == 2 && text[start-2] == '\r') {
			return start
		}
	}
}

func endOfLine(text []byte) int {
	if i := bytes.IndexByte(text, '\n'); i >= 0 {
		return i + 1
	}
	return -1
}

func (s *http1Session) requests() error {
	for {
		// Bytes that start no request may never end a head, and must not be held back.
		if first := s.near.first(); len(first) == 0 || first[0] < 'A' || first[0] > 'Z' {
			return nil
		} else if err := s.far.out.Flush(); err != nil || s.unanswered && !<-s.answered {
			return err
		}
		head, err := s.near.peekUntil(endOfHead)
		if head == nil {
			return err
		}
		request, malformed := http.ReadRequest(s.requestHead.of(head))
		if malformed != nil {
			return nil //nolint:nilerr // the server will say so
		}
		if goOn, err := s.request(request, len(head)); !goOn || err != nil {
			return err
		}
	}
}

func (s *http1Session) request(request *http.Request, head int) (goOn bool, _ error) {
	call, fault, err := s.start(s.near, Call{Protocol: HTTP, Method: request.Method, Target: request.RequestURI, Header: request.Header})
	if err != nil {
		return false, err
	}
	var to io.Writer = s.far.out
	var twice bytes.Buffer
	switch fault.Kind {
	case Error:
		to = io.Discard
	case Duplicate:
		to = &twice
	default:
		s.asked <- http1Call{call, request, fault.Kind == LostReply}
	}
	if err := s.near.pass(int64(head), to, nil); err != nil {
		return false, err
	}
	if to != s.far.out && request.Header.Get("Expect") != "" {
		_, _ = io.WriteString(s.near.conn, "HTTP/1.1 100 Continue\r\n\r\n")
	}
	if whole, err := s.near.passBody(request.ContentLength, request.TransferEncoding, to, bodyOf{s.journal, call}); !whole || err != nil {
		return false, err
	} else if fault.Kind == Duplicate {
		s.sendUnheard(request, twice.Bytes())
		s.asked <- http1Call{Call: call, request: request}
		_, _ = twice.WriteTo(s.far.out)
	}
	if s.unanswered = fault.Kind != Error; s.unanswered {
		return true, nil
	}
	return !request.Close, s.refuse(call, request, cmp.Or(fault.Status, http.StatusServiceUnavailable))
}

// sendUnheard makes a request on a connection of its own, and drops the answer.
func (s *http1Session) sendUnheard(request *http.Request, text []byte) {
	conn, err := s.dial()
	if err != nil {
		return
	}
	defer conn.Close()
	defer context.AfterFunc(s.ctx, func() { _ = conn.Close() })()
	_, _ = conn.Write(text)
	for in := bufio.NewReader(conn); ; {
		if response, err := http.ReadResponse(in, request); err != nil || response.StatusCode >= http.StatusOK {
			return
		}
	}
}

func (s *http1Session) refuse(call *Call, request *http.Request, status int) error {
	s.journal.end(call, statusText(status))
	response := fmt.Sprintf("HTTP/1.1 %d %s\r\nContent-Type: text/plain\r\nContent-Length: %d\r\n\r\n", status, http.StatusText(status), len(faultText))
	if request.Method != http.MethodHead {
		response += faultText
	}
	_, err := io.WriteString(s.near.conn, response)
	if request.Close {
		_ = s.near.conn.CloseWrite()
	}
	return err
}

func (s *http1Session) replies() error {
	defer close(s.answered)
	for {
		_, err := s.far.in.Peek(1)
		select {
		case call := <-s.asked:
			goOn := false
			if err == nil {
				goOn, err = s.reply(call)
			}
			if s.journal.end(call.Call, noAnswer); !goOn || err != nil {
				return err
			}
			s.answered <- true
		default:
			return err
		}
	}
}

func (s *http1Session) reply(call http1Call) (goOn bool, _ error) {
	for {
		if first := s.far.first(); len(first) == 0 || first[0] != 'H' {
			return false, nil
		}
		head, err := s.far.peekUntil(endOfHead)
		if head == nil {
			return false, err
		}
		response, malformed := http.ReadResponse(s.responseHead.of(head), call.request)
		if malformed != nil {
			return false, nil //nolint:nilerr // the client will say so
		}
		status := response.StatusCode
		upgraded := status == http.StatusSwitchingProtocols || call.request.Method == http.MethodConnect && status/100 == 2
		if call.lost && (status >= 200 || upgraded) {
			return false, errBroken
		} else if status >= 200 || upgraded {
			s.journal.end(call.Call, statusText(status))
		}
		if err := s.far.pass(int64(len(head)), s.near.out, nil); err != nil || upgraded {
			return false, err
		} else if status < 200 {
			continue
		} else if response.Body == http.NoBody {
			return true, s.near.out.Flush()
		}
		whole, err := s.far.passBody(response.ContentLength, response.TransferEncoding, s.near.out, nil)
		return whole, cmp.Or(err, s.near.out.Flush())
	}
}

// passBody passes on a body as it is framed, and copies its content. It reports whether it found the end.
func (s *side) passBody(length int64, encoding []string, to, content io.Writer) (whole bool, _ error) {
	if len(encoding) == 0 && length < 0 {
		return false, s.pass(math.MaxInt64, to, content)
	} else if len(encoding) == 0 {
		return true, s.pass(length, to, content)
	}
	for ended := false; ; {
		line, err := s.peekUntil(endOfLine)
		if line == nil {
			return false, err
		}
		text, _, _ := strings.Cut(strings.TrimSpace(string(line)), ";")
		size, malformed := strconv.ParseUint(text, 16, 62)
		if malformed != nil && !ended {
			return false, nil
		} else if err := s.pass(int64(len(line)), to, nil); err != nil || ended && text == "" {
			return true, err
		} else if ended = ended || size == 0; ended {
			continue // with the trailers
		}
		if err := cmp.Or(s.pass(int64(size), to, content), s.pass(int64(len("\r\n")), to, nil)); err != nil {
			return false, err
		}
	}
}
