package sink

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/seatrial/seatrial/internal/feed"
)

func open(t *testing.T, pipeline int, handle http.HandlerFunc) *HTTP {
	t.Helper()
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	dial := func(context.Context) (net.Conn, error) { return net.Dial("tcp", server.Listener.Addr().String()) }
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	h, err := NewHTTP(ctx, Server{Dial: dial, Host: "test", Connections: 8, Pipeline: pipeline, Accepts: func(status int) bool { return status == http.StatusOK }})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(h.Close)
	return h
}

func TestRequestsKeepTheOrderOfTheirKeyAndWaitForNoOther(t *testing.T) {
	for _, pipeline := range []int{1, 8} {
		t.Run(fmt.Sprint(pipeline), func(t *testing.T) { sendKeys(t, pipeline) })
	}
}

func sendKeys(t *testing.T, pipeline int) {
	const keys, each = 20, 100
	var mu sync.Mutex
	stuck := make(chan struct{})
	next, seen, othersDone := map[string]int{}, 0, make(chan struct{})
	h := open(t, pipeline, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/stuck" {
			close(stuck)
			<-othersDone
			return
		}
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		if string(body) != strconv.Itoa(next[r.URL.Path]) {
			w.WriteHeader(http.StatusConflict)
		} else if seen%7 == 0 {
			w.Header().Set("Connection", "close")
		}
		next[r.URL.Path]++
		if seen++; seen == keys*each {
			close(othersDone)
		}
	})
	send := func(key string, n int) {
		m := feed.Message{Key: []byte(key), Value: fmt.Append(nil, n), Headers: []feed.Header{{Name: feed.Path, Value: []byte("/" + key)}}}
		if err := h.Send(&m, time.Now()); err != nil {
			t.Fatal(err)
		}
	}
	send("stuck", 0)
	<-stuck
	random, sent := rand.New(rand.NewPCG(1, 2)), make([]int, keys)
	for _, i := range random.Perm(keys * each) {
		send(strconv.Itoa(i%keys), sent[i%keys])
		sent[i%keys]++
	}
	if _, err := h.Finish(); err != nil || seen != keys*each {
		t.Errorf("%d arrived: %v", seen, err)
	}
}

func TestARequestWithNoAnswerIsNotRepeated(t *testing.T) {
	calls := make(chan struct{}, 10)
	h := open(t, 1, func(http.ResponseWriter, *http.Request) {
		if calls <- struct{}{}; len(calls) == 2 {
			panic(http.ErrAbortHandler)
		}
	})
	for range 2 {
		_ = h.Send(&feed.Message{Headers: []feed.Header{{Name: feed.Method, Value: []byte("GET")}}}, time.Now())
	}
	if _, err := h.Finish(); err == nil || !strings.Contains(err.Error(), "request 2 (GET /) got no answer") || len(calls) != 2 {
		t.Errorf("after %d calls: %v", len(calls), err)
	}
}

func TestDataCannotAddAHeader(t *testing.T) {
	h := open(t, 1, func(http.ResponseWriter, *http.Request) { t.Error("it was sent") })
	if h.Send(&feed.Message{Headers: []feed.Header{{Name: "A", Value: []byte("1\r\nB: 2")}}}, time.Now()) == nil {
		t.Error("it was taken")
	}
}
