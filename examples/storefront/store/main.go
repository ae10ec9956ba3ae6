// Store is each service of a small shop. It has four planted bugs, unless -fixed is given.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
)

var fixed = flag.Bool("fixed", false, "leave out the planted bugs")

var services = map[string]func(*http.Request) (answer, error){
	"shop": order, "auth": session, "prices": cachedPrice, "catalog": listedPrice, "tax": taxRate, "payments": charge,
}

// answer is what any of the services says.
type answer struct {
	Customer string `json:"customer,omitempty"`
	Cents    int    `json:"cents,omitempty"`
	Percent  int    `json:"percent,omitempty"`
	Tip      string `json:"tip,omitempty"`
	Error    string `json:"error,omitempty"`
}

func main() {
	flag.Parse()
	serve := services[flag.Arg(0)]
	if serve == nil || flag.NArg() != 2 {
		log.Fatal("usage: store [-fixed] SERVICE ADDRESS")
	}
	listener, err := net.Listen("tcp", flag.Arg(1))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("listening")
	log.Fatal(http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		a, err := serve(r)
		if err != nil {
			a = answer{Error: err.Error()}
			w.WriteHeader(http.StatusBadGateway)
		}
		_ = json.NewEncoder(w).Encode(a)
	})))
}
