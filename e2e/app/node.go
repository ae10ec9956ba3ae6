package main

import (
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
)

// serveNode is one service of a graph. Each need is "TRIES OPTIONAL URL...", and is met by the first URL that answers.
// A {path} in a URL is that of the request, and trace headers are passed on.
func serveNode(addr string, needs []string) error {
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return err
	}
	fmt.Println("listening")
	answers := func(r *http.Request, url string) bool {
		request, _ := http.NewRequest(http.MethodGet, strings.ReplaceAll(url, "{path}", r.URL.Path), nil)
		request.Header["Traceparent"] = r.Header["Traceparent"]
		request.Close = true // or the client would try again by itself
		response, err := http.DefaultClient.Do(request)
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	}
	return http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for _, need := range needs {
			words, met := strings.Fields(need), false
			tries, _ := strconv.Atoi(words[0])
			for _, url := range words[2:] {
				for try := 0; try < tries && !met; try++ {
					met = answers(r, url)
				}
			}
			if !met && words[1] != "true" {
				w.WriteHeader(http.StatusBadGateway)
				return
			}
		}
	}))
}
