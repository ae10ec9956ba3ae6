package tap

import (
	"bufio"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/seatrial/seatrial/internal/property"
)

// Traffic is made of these. It starts as some protocol would, and may go on as none does.
var (
	requestPieces = []string{"GET / HTTP/1.1\r\nHost: a\r\n\r\n", "POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 5\r\n\r\n", "PUT / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n", "3\r\nabc\r\n", "0\r\n\r\n",
		"GET / HTTP/1.1\r\n", "\x00\x00\x00\x08\x00\x03\x00\x00", "\x00\x00\x00\x08\x04\xd2\x16\x2f", "Q\x00\x00\x00\x06a\x00", "B\x00\x00\x00\x06\x00\x00", "S\x00\x00\x00\x04", "Q\x7f\x00\x00\x00",
		"*2\r\n$3\r\nGET\r\n$1\r\na\r\n", "*1\r\n$99\r\n", "*-1\r\n", "\x10\x0d\x00\x04MQTT\x04\x02\x00\x00\x00\x01a", "\x30\x04\x00\x01ab", "PUB a 1\r\nb\r\n", "PUB a 99\r\n",
		"\x00\x00\x00\x0b\x00\x12\x00\x00\x00\x00\x00\x01\x00\x01a", "*1\r\n$9223372036854775807\r\n"}
	replyPieces = []string{"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n", "HTTP/1.1 100 Continue\r\n\r\n", "HTTP/1.1 101 Switching\r\n\r\n", "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n",
		"3\r\nabc\r\n", "0\r\n\r\n", "HTTP/1.0 200 OK\r\n\r\n", "N", "Z\x00\x00\x00\x05I", "E\x00\x00\x00\x06C\x00", "C\x00\x00\x00\x06a\x00", "+OK\r\n", "*2\r\n", "$5\r\n", ">1\r\n",
		"INFO {}\r\n", "MSG a 1 1\r\nb\r\n", "\x20\x02\x00\x00", "\x30\x04\x00\x01ab"}
)

func traffic(pieces []string) *rapid.Generator[[]string] {
	noise := rapid.Map(rapid.SliceOfN(rapid.Byte(), 1, 6), func(b []byte) string { return string(b) })
	return rapid.SliceOfN(rapid.OneOf(rapid.SampledFrom(append([]string{strings.Repeat("A", 2*bufferSize)}, pieces...)), noise), 0, 6)
}

// talk sends all that it has and closes its half. It returns all that the other side sent.
func talk(conn net.Conn, pieces []string, listensFirst bool) string {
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
			_, _ = io.WriteString(conn, piece)
		}
		_ = conn.(*net.TCPConn).CloseWrite()
	}()
	got, err := io.ReadAll(in)
	if <-sent; err != nil {
		return err.Error()
	}
	return string(got)
}

// tapped starts a tap, and returns a check that each side of a connection through it gets all of the other's bytes.
func tapped(t testing.TB) func(t rapid.TB, asked, answered []string, serverFirst bool) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	_, address := tapTo(t, listener.Addr().String())
	return func(t rapid.TB, asked, answered []string, serverFirst bool) {
		client, err := net.Dial("tcp", address)
		must(t, err)
		server, err := listener.Accept()
		must(t, err)
		heard := make(chan string)
		go func() { heard <- talk(server, answered, !serverFirst) }()
		if got, other := talk(client, asked, serverFirst), <-heard; got != strings.Join(answered, "") || other != strings.Join(asked, "") {
			t.Fatalf("the client got %.200q, and the server %.200q", got, other)
		}
	}
}

func TestATapPassesOnEveryByte(t *testing.T) {
	check := tapped(t)
	property.Check(t, func(t *rapid.T) {
		check(t, traffic(requestPieces).Draw(t, "requests"), traffic(replyPieces).Draw(t, "replies"), rapid.IntRange(0, 4).Draw(t, "first") == 4)
	})
}

func FuzzProtocols(f *testing.F) {
	for i, piece := range requestPieces {
		f.Add(piece+strings.Join(requestPieces[i:min(i+4, len(requestPieces))], ""), strings.Join(replyPieces[min(i, len(replyPieces)-4):][:4], ""), false)
	}
	f.Add("SUB a 1\r\nPUB a 1\r\nb\r\nPING\r\n", "INFO {}\r\nMSG a 1 1\r\nb\r\nPONG\r\n", true)
	check := tapped(f)
	f.Fuzz(func(t *testing.T, asked, answered string, serverFirst bool) {
		// The standard library speaks HTTP/2, in frames of its own. A server that starts so awaits its client.
		if !opensHTTP2([]byte(asked)) && !isSettingsFrame([]byte(answered)) {
			check(t, []string{asked}, []string{answered}, serverFirst)
		}
	})
}
