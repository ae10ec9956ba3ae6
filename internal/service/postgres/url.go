package postgres

import (
	"context"
	"maps"
	"net/url"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/seatrial/seatrial/internal/service"
)

// Field returns what a reference names of the server at a URL.
func Field(server *url.URL, name string) string {
	password, _ := server.User.Password()
	database := strings.TrimPrefix(server.Path, "/")
	switch name {
	case "host":
		return server.Hostname()
	case "port":
		return server.Port()
	case "addr":
		return server.Host
	case "user":
		return server.User.Username()
	case "password":
		return password
	case "database":
		return database
	case "jdbc":
		query := server.Query()
		query.Set("user", server.User.Username())
		query.Set("password", password)
		return "jdbc:postgresql://" + server.Host + "/" + url.QueryEscape(database) + "?" + query.Encode()
	}
	return server.String()
}

// Connect opens a session on a server that is not Seatrial's.
func Connect(ctx context.Context, url string) (service.Session, error) {
	config, err := pgconn.ParseConfig(url)
	if err != nil {
		return nil, err
	}
	maps.Copy(config.RuntimeParams, sessionSettings())
	conn, err := pgconn.ConnectConfig(ctx, config)
	return &session{conn}, err
}
