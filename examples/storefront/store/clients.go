package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
)

// The shop waits longer than the services that it calls.
const (
	long  = 3 * time.Second
	short = 2 * time.Second
)

// call asks the service whose URL is in an environment variable.
func call(ctx context.Context, timeout time.Duration, method, variable, path string, form url.Values) (a answer, _ error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	target, body := os.Getenv(variable)+path, form.Encode()
	if method == http.MethodGet && form != nil {
		target, body = target+"?"+body, ""
	}
	request, err := http.NewRequestWithContext(ctx, method, target, strings.NewReader(body))
	if err != nil {
		return a, err
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return a, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return a, errors.New(path + " answered " + response.Status)
	}
	return a, json.NewDecoder(response.Body).Decode(&a)
}

func query(ctx context.Context, sql string, args ...any) (n int, _ error) {
	ctx, cancel := context.WithTimeout(ctx, short)
	defer cancel()
	conn, err := pgx.Connect(ctx, os.Getenv("DATABASE_URL"))
	if err != nil {
		return 0, err
	}
	defer conn.Close(ctx)
	err = conn.QueryRow(ctx, sql, args...).Scan(&n)
	return n, err
}

// redisGet returns a value of one line, or "" if there is none.
func redisGet(key string) (string, error) {
	conn, err := net.DialTimeout("tcp", os.Getenv("REDIS_ADDR"), short)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(short))
	_, _ = fmt.Fprintf(conn, "*2\r\n$3\r\nGET\r\n$%d\r\n%s\r\n", len(key), key)
	lines := bufio.NewScanner(conn)
	switch {
	case !lines.Scan() || strings.HasPrefix(lines.Text(), "-"):
	case lines.Text() == "$-1":
		return "", nil
	case lines.Scan():
		return lines.Text(), nil
	}
	return "", errors.Join(errors.New("redis failed: "+lines.Text()), lines.Err())
}
