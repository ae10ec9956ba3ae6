package tap

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"pgregory.net/rapid"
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

func tapTo(t testing.TB, target string) (board *Board, address string) {
	m := &machine{}
	board = NewBoard(m)
	t.Cleanup(board.Close)
	must(t, board.Add(Tap{Edge: Edge{"a", "b"}, Addr: "127.0.0.1:0", Target: target}))
	return board, m.address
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
