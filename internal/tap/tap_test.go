package tap

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/seatrial/seatrial/internal/property"
)

// machine is the network of the test itself. It notes where the last tap listens.
type machine struct {
	net.Dialer
	address string
}

func (m *machine) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	return m.DialContext(ctx, network, address)
}

func (m *machine) Listen(_ context.Context, network, address string) (net.Listener, error) {
	listener, err := net.Listen(network, address)
	if err == nil {
		m.address = listener.Addr().String()
	}
	return listener, err
}

func must(t rapid.TB, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

func tapTo(t *testing.T, target string) (board *Board, address string) {
	m := &machine{}
	board = NewBoard(m)
	t.Cleanup(board.Close)
	must(t, board.Add(Tap{Edge: Edge{"a", "b"}, Addr: "127.0.0.1:0", Target: target}))
	return board, m.address
}

// traffic starts as some protocol would, and may go on as none does.
func traffic(pieces ...string) *rapid.Generator[[][]byte] {
	piece := rapid.OneOf(rapid.Map(rapid.SampledFrom(append(pieces, strings.Repeat("A", 2*bufferSize))), func(s string) []byte { return []byte(s) }), rapid.SliceOfN(rapid.Byte(), 1, 6))
	return rapid.SliceOfN(piece, 0, 6)
}

var (
	requests = traffic("GET / HTTP/1.1\r\nHost: a\r\n\r\n", "POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 5\r\n\r\n", "PUT / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n", "3\r\nabc\r\n", "0\r\n\r\n",
		"GET / HTTP/1.1\r\n", "\x00\x00\x00\x08\x00\x03\x00\x00", "\x00\x00\x00\x08\x04\xd2\x16\x2f", "Q\x00\x00\x00\x06a\x00", "B\x00\x00\x00\x06\x00\x00", "S\x00\x00\x00\x04", "Q\x7f\x00\x00\x00",
		"*2\r\n$3\r\nGET\r\n$1\r\na\r\n", "*1\r\n$99\r\n", "*-1\r\n", "\x10\x0d\x00\x04MQTT\x04\x02\x00\x00\x00\x01a", "\x30\x04\x00\x01ab", "PUB a 1\r\nb\r\n", "PUB a 99\r\n",
		"\x00\x00\x00\x0b\x00\x12\x00\x00\x00\x00\x00\x01\x00\x01a")
	replies = traffic("HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n", "HTTP/1.1 100 Continue\r\n\r\n", "HTTP/1.1 101 Switching\r\n\r\n", "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n",
		"3\r\nabc\r\n", "0\r\n\r\n", "HTTP/1.0 200 OK\r\n\r\n", "N", "Z\x00\x00\x00\x05I", "E\x00\x00\x00\x06C\x00", "C\x00\x00\x00\x06a\x00", "+OK\r\n", "*2\r\n", "$5\r\n", ">1\r\n",
		"INFO {}\r\n", "MSG a 1 1\r\nb\r\n", "\x20\x02\x00\x00", "\x30\x04\x00\x01ab")
)

// Each side sends all that it has and closes its half, and must get all of the other's.
func TestATapPassesOnEveryByte(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	_, address := tapTo(t, listener.Addr().String())
	talk := func(conn net.Conn, pieces [][]byte, listensFirst bool) []byte {
		defer conn.Close()
		_ = conn.SetDeadline(time.Now().Add(10 * time.Second))
		in := bufio.NewReader(conn)
		if listensFirst {
			_, _ = in.Peek(1)
		}
		sent := make(chan struct{})
		go func() {
			defer close(sent)
			for _, piece := range pieces {
				_, _ = conn.Write(piece)
			}
			_ = conn.(*net.TCPConn).CloseWrite()
		}()
		got, err := io.ReadAll(in)
		if <-sent; err != nil {
			return []byte(err.Error())
		}
		return got
	}
	property.Check(t, func(t *rapid.T) {
		asked, answered, serverFirst := requests.Draw(t, "requests"), replies.Draw(t, "replies"), rapid.IntRange(0, 4).Draw(t, "first") == 4
		client, err := net.Dial("tcp", address)
		must(t, err)
		server, err := listener.Accept()
		must(t, err)
		heard := make(chan []byte)
		go func() { heard <- talk(server, answered, !serverFirst) }()
		if got, other := talk(client, asked, serverFirst), <-heard; !bytes.Equal(got, bytes.Join(answered, nil)) || !bytes.Equal(other, bytes.Join(asked, nil)) {
			t.Fatalf("the client got %.200q, and the server %.200q", got, other)
		}
	})
}

func TestAnUpgradedConnectionGoesOn(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		conn, buffered, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		_, _ = io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: echo\r\n\r\n")
		_, _ = io.Copy(conn, buffered)
	}))
	defer server.Close()
	board, address := tapTo(t, server.Listener.Addr().String())
	request, _ := http.NewRequest(http.MethodGet, "http://"+address+"/live", nil)
	request.Header = http.Header{"Connection": {"Upgrade"}, "Upgrade": {"echo"}}
	response, err := new(http.Transport).RoundTrip(request)
	must(t, err)
	defer response.Body.Close()
	for _, word := range []string{"GET", "\x81\x00"} {
		_, _ = io.WriteString(response.Body.(io.Writer), word)
		got := make([]byte, len(word))
		if _, err := io.ReadFull(response.Body, got); err != nil || string(got) != word {
			t.Fatalf("got %q, %v", got, err)
		}
	}
	if calls, _ := board.Journal().Calls(""); len(calls) != 1 || calls[0].Route() != "GET /live" || calls[0].Outcome != "101" {
		t.Errorf("got %+v", calls)
	}
}
