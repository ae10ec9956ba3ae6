package spec

import (
	"net"
	"regexp"
)

// Notices is who hears of a run under --notify.
type Notices struct {
	GitHub *GitHub
	Mail   *Mail
}

// GitHub is a commit status. What is left empty comes from the environment.
type GitHub struct {
	API, Repository, Token, Context string

	Unmet []error
}

// Mail is a message to the author of the commit.
type Mail struct {
	Server, TLS    string
	User, Password string
	From           string
	To             []string // in place of the author
	Always         bool     // also for a run that passed

	Unmet []error
}

var repositoryPattern = regexp.MustCompile(`^[\w.-]+/[\w.-]+$`)

func (d *decoder) notices(n node) *Notices {
	if !n.given() {
		return nil
	}
	notices, m := &Notices{}, d.object(n, "github", "mail")
	if n := m.get("github"); n.given() {
		g := &GitHub{}
		notices.GitHub, g.Unmet = g, d.apart(n, func() {
			m := d.object(n, "api", "repository", "token", "context")
			g.API, g.Token, g.Context = d.name(m.get("api")), d.string(m.get("token")), d.name(m.get("context"))
			g.Repository = d.matching(m.get("repository"), repositoryPattern, "a repository, such as owner/name")
		})
	}
	if n := m.get("mail"); n.given() {
		mail := &Mail{}
		notices.Mail, mail.Unmet = mail, d.apart(n, func() { d.mail(mail, n) })
	}
	return notices
}

func (d *decoder) mail(mail *Mail, n node) {
	m := d.pairs(n)
	known := d.allow(m, "server", "tls", "user", "password", "from", "to", "when")
	server, ok := d.fixed(d.oneOf(m, !known, "mail", "server").value)
	if _, _, err := net.SplitHostPort(server); ok && err != nil {
		d.want(m.get("server"), "a host and a port, such as smtp.example.com:587")
	}
	mail.Server, mail.TLS = server, d.choice(m.get("tls"), "kind of TLS", "starttls", "implicit", "none")
	mail.User, mail.Password = d.string(m.get("user")), d.string(m.get("password"))
	mail.From, mail.To = d.name(d.oneOf(m, !known, "mail", "from").value), d.names(m.get("to"))
	mail.Always = d.choice(m.get("when"), "occasion", "failure", "always") == "always"
}
