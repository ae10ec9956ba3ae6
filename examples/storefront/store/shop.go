package main

import (
	"context"
	"crypto/rand"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

const standardTax = 20

// order takes an order from sign-in to payment.
func order(r *http.Request) (answer, error) {
	ctx, sku := r.Context(), url.Values{"sku": {r.FormValue("sku")}}
	who, err := call(ctx, long, "GET", "AUTH_URL", "/session", nil)
	if err != nil {
		return answer{}, err
	}
	price, err := call(ctx, long, "GET", "PRICES_URL", "/price", sku)
	if err != nil {
		if price, err = call(ctx, long, "GET", "CATALOG_URL", "/price", sku); err != nil {
			return answer{}, err
		}
	}
	tax, err := call(ctx, long, "GET", "TAX_URL", "/rate", nil)
	if err != nil {
		tax.Percent = standardTax
	}
	total := price.Cents * (100 + tax.Percent) / 100
	if err := pay(ctx, who.Customer, total); err != nil {
		return answer{}, err
	}
	return answer{Cents: total, Tip: tip(ctx, sku)}, nil
}

func pay(ctx context.Context, customer string, cents int) (err error) {
	bill := url.Values{"customer": {customer}, "cents": {strconv.Itoa(cents)}, "key": {rand.Text()}}
	for range 2 {
		if _, err = call(ctx, long, "POST", "PAYMENTS_URL", "/charges", bill); err == nil {
			break
		} else if !*fixed {
			bill.Set("key", rand.Text()) // Bug: the retry looks like a new charge.
		}
	}
	return err
}

// tip is something else that the customer may like. An order can do without it.
func tip(ctx context.Context, sku url.Values) string {
	timeout := short
	if !*fixed {
		timeout = time.Hour // Bug: there is as good as none.
	}
	a, _ := call(ctx, timeout, "GET", "TIPS_URL", "/tip", sku)
	return a.Tip
}
