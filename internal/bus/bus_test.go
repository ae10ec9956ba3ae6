package bus

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/twmb/franz-go/pkg/kfake"
	"pgregory.net/rapid"

	"github.com/seatrial/seatrial/internal/feed"
	"github.com/seatrial/seatrial/internal/property"
)

func TestDisjointPatternsGetEachTopicOnce(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		kind := rapid.SampledFrom([]Kind{NATS, MQTT}).Draw(t, "kind")
		s := kind.syntax()
		joined := func(words ...string) *rapid.Generator[string] {
			return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(words), 1, 3), func(levels []string) string { return strings.Join(levels, s.separator) })
		}
		patterns := rapid.SliceOfN(joined("a", "b", s.one, s.rest).Filter(func(p string) bool { return kind.CheckPattern(p) == nil }), 1, 4).Draw(t, "patterns")
		topic, apart := joined("a", "b", "c").Draw(t, "topic"), kind.disjoint(patterns)
		fitting := slices.DeleteFunc(slices.Clone(apart), func(p string) bool { return !kind.Matches(p, topic) })
		if len(fitting) > 1 || len(fitting) == 0 && kind.Filter(patterns)(topic) {
			t.Fatalf("%q fits %q of %q", topic, fitting, apart)
		}
	})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// guardedBrokers starts one of each kind that wants TLS and, but for Mosquitto, a password.
func guardedBrokers(t *testing.T) []string {
	site := httptest.NewTLSServer(nil)
	site.Close()
	certificate, dir := site.TLS.Certificates[0], t.TempDir()
	key, err := x509.MarshalPKCS8PrivateKey(certificate.PrivateKey)
	must(t, err)
	file := filepath.Join(dir, "both.pem")
	must(t, os.WriteFile(file, append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Certificate[0]}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...), 0o600))
	t.Setenv("SSL_CERT_FILE", file)
	config := &tls.Config{Certificates: []tls.Certificate{certificate}}

	nats, err := server.NewServer(&server.Options{Host: "127.0.0.1", Port: -1, NoSigs: true, TLSConfig: config, TLSTimeout: 30, Username: "u", Password: "p"})
	must(t, err)
	nats.Start()
	t.Cleanup(nats.Shutdown)
	nats.ReadyForConnections(time.Minute)

	kafka, err := kfake.NewCluster(kfake.AllowAutoTopicCreation(), kfake.DefaultNumPartitions(1), kfake.TLS(config), kfake.EnableSASL(), kfake.Superuser("SCRAM-SHA-256", "u", "p"))
	must(t, err)
	t.Cleanup(kafka.Close)

	free, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	must(t, err)
	must(t, free.Close())
	settings := fmt.Sprintf("user root\nlistener %d 127.0.0.1\nallow_anonymous true\nmax_queued_messages 0\ncertfile %s\nkeyfile %[2]s\n", free.Addr().(*net.TCPAddr).Port, file)
	must(t, os.WriteFile(dir+"/conf", []byte(settings), 0o600))
	mosquitto := exec.CommandContext(t.Context(), "sh", "-c", `PATH=$PATH:/usr/sbin exec mosquitto -c "$0"`, dir+"/conf")
	must(t, mosquitto.Start())
	t.Cleanup(func() { _ = mosquitto.Wait() })
	for start := time.Now(); time.Since(start) < 10*time.Second; time.Sleep(10 * time.Millisecond) {
		if conn, err := net.Dial("tcp", free.Addr().String()); err == nil {
			must(t, conn.Close())
			break
		}
	}
	return []string{"nats+tls://u:p@" + nats.Addr().String(), "kafka+tls://u:p@" + kafka.ListenAddrs()[0] + "?sasl=scram-sha-256", "mqtts://" + free.Addr().String()}
}

func TestEachBusCarriesMessagesWholeAndInOrder(t *testing.T) {
	for _, text := range guardedBrokers(t) {
		address, err := url.Parse(text)
		must(t, err)
		b := Broker{KindOf(address.Scheme), address, new(net.Dialer).DialContext}
		t.Run(string(b.Kind), func(t *testing.T) {
			// Two listeners both get everything, though their patterns overlap.
			var journals [2]Journal
			for i := range journals {
				must(t, journals[i].Listen(t.Context(), b, []string{"a", b.Kind.Everything()}, false))
				defer journals[i].Close()
			}
			p, err := b.Publisher(t.Context())
			must(t, err)
			defer p.Close()
			var want []feed.Message
			for n := range 3000 {
				m := feed.Message{Topic: "a", Value: fmt.Appendf(nil, "\xff\x00\r\n%d", n), Headers: []feed.Header{{Name: "h", Value: []byte("1")}, {Name: "h", Value: []byte("2")}}}
				if n%3 == 0 {
					m = feed.Message{Topic: "a", Value: []byte{}}
				}
				if b.Kind == Kafka && n%2 == 0 {
					m.Key, m.Value = []byte{}, nil
				}
				must(t, p.Publish(&m))
				want = append(want, m)
			}
			must(t, p.Sync())
			for i := range journals {
				got, err := journals[i].Read(t.Context(), "a")
				if must(t, err); !reflect.DeepEqual(got, want) {
					t.Fatalf("want %d messages such as %+v, got %d such as %+v", len(want), want[:3], len(got), got[:min(len(got), 3)])
				}
			}
			if address.User != nil {
				address.User = url.UserPassword("u", "secret")
				if _, err := b.Publisher(t.Context()); err == nil || strings.Contains(err.Error(), "secret") {
					t.Errorf("with a wrong password: %v", err)
				}
			}
		})
	}
}
