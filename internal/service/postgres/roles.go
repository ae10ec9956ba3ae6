package postgres

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/service"
	"github.com/seatrial/seatrial/internal/service/postgres/script"
	"github.com/seatrial/seatrial/internal/spec"
	"github.com/seatrial/seatrial/internal/table"
)

// asSuperuser runs statements of Seatrial's own in a session of their own.
func (s *server) asSuperuser(ctx context.Context, database string, use func(*session) error) error {
	conn, err := s.dial(ctx, superuser, database, map[string]string{
		"client_encoding": "UTF8", "search_path": "pg_catalog", "statement_timeout": "0", "default_transaction_read_only": "off",
	})
	if err != nil {
		return err
	}
	admin := &session{conn}
	defer admin.Close()
	return use(admin)
}

func (m maker) createDatabase(ctx context.Context, s *server) error {
	err := s.asSuperuser(ctx, superuser, func(admin *session) error {
		if s.Database == superuser {
			return nil
		}
		return admin.exec(ctx, "create database "+table.QuoteName(s.Database))
	})
	if err != nil || slices.ContainsFunc(m.service.Init, m.createsUser) {
		return err
	}
	return s.admit(ctx)
}

// createsUser reports whether a file makes the service's user, who then has only the rights that it gives.
func (m maker) createsUser(step spec.Init) bool {
	if step.File == "" || m.service.User == superuser || isArchive(step.File) {
		return false
	}
	file, err := service.OpenScript(step.File)
	if err != nil {
		return false // loading it says why
	}
	defer file.Close()
	creates := regexp.MustCompile(`(?i)\bcreate\s+(role|user)\s+"?` + regexp.QuoteMeta(m.service.User) + `([^\w$-]|$)`)
	for scanner := script.NewScanner(file); ; {
		statement, err := scanner.Next()
		if err != nil || !strings.HasPrefix(statement.Text, "INSERT") && creates.MatchString(statement.Text) {
			return err == nil
		}
		if statement.CopiesIn {
			scanner.SkipData()
		}
	}
}

// admit lets the service's user in. If init has not made that role, it is a superuser and owns the database.
func (s *server) admit(ctx context.Context) error {
	return s.asSuperuser(ctx, s.Database, func(admin *session) error {
		exists, err := admin.value(ctx, "select 1 from pg_roles where rolname = $1", s.User)
		if err != nil {
			return err
		}
		sql := ""
		if exists == "" {
			sql = fmt.Sprintf("create role %s superuser; alter database %s owner to %[1]s;", table.QuoteName(s.User), table.QuoteName(s.Database))
		}
		return admin.exec(ctx, sql+s.letIn(s.User))
	})
}

func (s *server) letIn(role string) string {
	return fmt.Sprintf("alter role %s login password '%s'", table.QuoteName(role), verifier(s.Password))
}
