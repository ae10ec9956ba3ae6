package notice

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"

	"github.com/wneessen/go-mail"

	"github.com/seatrial/seatrial/internal/ci"
	"github.com/seatrial/seatrial/internal/report"
	"github.com/seatrial/seatrial/internal/spec"
)

func sendMail(ctx context.Context, m spec.Mail, commit ci.Commit, branch string, run *report.Run) error {
	switch {
	case m.Unmet != nil:
		return m.Unmet[0]
	case m.To != nil:
	case commit.Author == "":
		return errors.New("the commit's author is not known; fetch the commit, or give notices.mail.to")
	case strings.Contains(commit.Author, "noreply"):
		return fmt.Errorf("the author's address, %s, takes no mail; map it in .mailmap, or give notices.mail.to", commit.Author)
	default:
		m.To = []string{commit.Author}
	}
	message := mail.NewMsg()
	if err := errors.Join(message.From(m.From), message.To(m.To...)); err != nil {
		return err
	}
	what := strings.Join(strings.Fields(fmt.Sprintf("%s %s %.7s", commit.Repository, branch, commit.SHA)), " ")
	message.Subject(report.Printable(cmp.Or(what, "seatrial")) + ": " + run.Headline())
	message.SetGenHeader("Auto-Submitted", "auto-generated")
	message.SetBodyString(mail.TypeTextPlain, strings.TrimSpace(commit.Link+"\n\n"+run.Digest())+"\n")
	client, err := connect(m)
	if err != nil {
		return err
	}
	return client.DialAndSendWithContext(ctx, message)
}

// connect needs TLS unless the server is on this machine, or the project says otherwise.
func connect(m spec.Mail) (*mail.Client, error) {
	const implicitPort = 465
	host, portText, _ := net.SplitHostPort(m.Server)
	port, _ := strconv.Atoi(portText)
	options := []mail.Option{mail.WithPort(port)}
	switch {
	case m.TLS == "implicit" || m.TLS == "" && port == implicitPort:
		options = append(options, mail.WithSSL())
	case m.TLS == "none" || m.TLS == "" && isLoopback(host):
		options = append(options, mail.WithTLSPolicy(mail.NoTLS))
	}
	if m.User != "" {
		auth := mail.SMTPAuthAutoDiscover
		if isLoopback(host) {
			auth = mail.SMTPAuthPlain // which the other would not choose without TLS
		}
		options = append(options, mail.WithSMTPAuth(auth), mail.WithUsername(m.User), mail.WithPassword(m.Password))
	}
	return mail.NewClient(host, options...)
}
