package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	toxiproxy "github.com/Shopify/toxiproxy/v2"
	"github.com/rs/zerolog"
)

// roles are what the benchmarks start this same program as, inside a sandbox.
var roles = map[string]func(args []string) error{
	"be-constant":  serveConstant,
	"be-echo":      serveEcho,
	"be-toxiproxy": serveToxiproxy,
	"be-pinger":    ping,
}

const answer = `{"id":123456,"name":"a thing with a name","price":12.5}`

func serveConstant(args []string) error {
	server := &http.Server{Addr: args[0], Protocols: new(http.Protocols), Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, answer)
	})}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetUnencryptedHTTP2(true)
	return server.ListenAndServe()
}

func serveEcho(args []string) error {
	listener, err := net.Listen("tcp", args[0])
	for err == nil {
		var conn net.Conn
		if conn, err = listener.Accept(); err == nil {
			go func() { _, _ = io.Copy(struct{ io.Writer }{conn}, struct{ io.Reader }{conn}) }()
		}
	}
	return err
}

func serveToxiproxy(args []string) error {
	server := toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop())
	if err := toxiproxy.NewProxy(server, "peer", args[0], args[1]).Start(); err != nil {
		return err
	}
	select {}
}

// ping sends small messages in no known protocol on 32 connections, and prints how many came back each second.
func ping(args []string) error {
	var all sync.WaitGroup
	var count atomic.Int64
	end := time.Now().Add(loadTime)
	for range 32 {
		conn, err := net.Dial("tcp", args[0])
		if err != nil {
			return err
		}
		all.Go(func() {
			for message := make([]byte, 100); time.Now().Before(end); count.Add(1) {
				message[0] = 0xfe
				if _, err := conn.Write(message); err != nil {
					panic(err)
				} else if _, err := io.ReadFull(conn, message); err != nil {
					panic(err)
				}
			}
		})
	}
	all.Wait()
	fmt.Printf("Requests/sec: %.1f\n", float64(count.Load())/loadTime.Seconds())
	return nil
}
