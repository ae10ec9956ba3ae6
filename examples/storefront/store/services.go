package main

import (
	"net/http"
	"strconv"
)

func session(*http.Request) (answer, error) { return answer{Customer: "guest"}, nil }

// cachedPrice is the quick way to a price.
func cachedPrice(r *http.Request) (answer, error) {
	text, err := redisGet("price:" + r.FormValue("sku"))
	if err != nil {
		return answer{}, err
	}
	cents, err := strconv.Atoi(text)
	return answer{Cents: cents}, err
}

// listedPrice is the fallback, for when the quick way fails.
func listedPrice(r *http.Request) (answer, error) {
	if !*fixed {
		// Bug: it needs the same Redis as the service that it stands in for.
		if _, err := redisGet("sale:" + r.FormValue("sku")); err != nil {
			return answer{}, err
		}
	}
	cents, err := query(r.Context(), "select cents from products where sku = $1", r.FormValue("sku"))
	return answer{Cents: cents}, err
}

func taxRate(r *http.Request) (answer, error) {
	a, err := call(r.Context(), short, "GET", "RATES_URL", "/vat", nil)
	if err != nil && !*fixed {
		return answer{Error: err.Error()}, nil // Bug: the error goes out with status 200.
	}
	return a, err
}

// charge books each key once.
func charge(r *http.Request) (answer, error) {
	const book = `insert into charges (key, customer, cents) values ($1, $2, $3) on conflict (key) do update set key = excluded.key returning cents`
	cents, err := query(r.Context(), book, r.FormValue("key"), r.FormValue("customer"), r.FormValue("cents"))
	return answer{Cents: cents}, err
}
