// App is the service that the end-to-end tests put under test.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"
)

func main() {
	addr := flag.String("addr", "127.0.0.1:8080", "where to listen")
	idle := flag.Duration("idle", 0, "sleep so long before listening")
	burn := flag.Duration("burn", 0, "compute so long before listening")
	state := flag.String("state", os.TempDir(), "the folder of its files")
	journal := flag.String("journal", os.DevNull, "note each start and stop in this file")
	name := flag.String("name", "app", "its name in the journal")
	fetch := flag.String("fetch", "", "get this URL before listening")
	if flag.Parse(); flag.Arg(0) == "node" {
		log.Fatal(serveNode(flag.Arg(1), flag.Args()[2:]))
	}
	note := func(what string) {
		if file, err := os.OpenFile(*journal, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644); err == nil {
			_, _ = fmt.Fprintln(file, what, *name)
			_ = file.Close()
		}
	}
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM)
	go func() {
		<-stop
		note("stop")
		os.Exit(0)
	}()
	time.Sleep(*idle)
	for used := new(syscall.Rusage); time.Duration(used.Utime.Nano()+used.Stime.Nano()) < *burn; {
		_ = syscall.Getrusage(syscall.RUSAGE_SELF, used)
	}
	if *fetch != "" {
		if response, err := http.Get(*fetch); err != nil || response.StatusCode != http.StatusOK {
			log.Fatal("cannot get ", *fetch)
		}
	}
	note("start")
	server := &http.Server{Addr: *addr, Handler: routes(*state), Protocols: new(http.Protocols)}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetUnencryptedHTTP2(true)
	log.Fatal(server.ListenAndServe())
}

func routes(state string) http.Handler {
	var count atomic.Int64
	mux := http.NewServeMux()
	mux.HandleFunc("/health", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("/count", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, count.Add(1)) })
	mux.HandleFunc("/reset", func(http.ResponseWriter, *http.Request) { count.Store(0) })
	mux.HandleFunc("/crash", func(http.ResponseWriter, *http.Request) { log.Fatal("asked to crash") })
	mux.HandleFunc("/hang", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	mux.HandleFunc("/login", func(w http.ResponseWriter, r *http.Request) {
		http.SetCookie(w, &http.Cookie{Name: "user", Value: r.FormValue("user")})
		http.Redirect(w, r, "/echo/home", http.StatusSeeOther)
	})
	mux.Handle("GET /files/", http.StripPrefix("/files/", http.FileServer(http.Dir(state))))
	mux.HandleFunc("PUT /files/{name}", func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_ = os.WriteFile(state+"/"+r.PathValue("name"), body, 0o444)
	})
	// These pass a request on to the URL in an environment variable, or in a file; and hide any failure.
	pass := func(w http.ResponseWriter, url string) {
		if response, err := http.Get(url); err == nil {
			defer response.Body.Close()
			_, _ = io.Copy(w, response.Body)
		}
	}
	mux.HandleFunc("/via/{name}/{rest...}", func(w http.ResponseWriter, r *http.Request) {
		pass(w, os.Getenv(r.PathValue("name"))+"/"+r.PathValue("rest"))
	})
	mux.HandleFunc("/hook", func(w http.ResponseWriter, _ *http.Request) {
		url, _ := os.ReadFile(state + "/hook")
		pass(w, string(url))
	})
	mux.HandleFunc("/mirror", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.Header().Set("Content-Type", r.Header.Get("Content-Type"))
		_, _ = w.Write(body)
	})
	mux.HandleFunc("/echo/{last}", func(w http.ResponseWriter, r *http.Request) {
		answer := map[string]string{"last": r.PathValue("last"), "q": r.FormValue("q"), "cookie": r.Header.Get("Cookie"), "token": r.Header.Get("X-Token")}
		if file, header, err := r.FormFile("file"); err == nil {
			content, _ := io.ReadAll(file)
			answer["file"] = header.Filename + ":" + string(content)
		}
		if user, password, ok := r.BasicAuth(); ok {
			answer["auth"] = user + ":" + password
		}
		_ = json.NewEncoder(w).Encode(answer)
	})
	return mux
}
