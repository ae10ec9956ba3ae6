package tap

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"sync"
	"time"
)

// authority signs a certificate for any host. Its key is only ever in this process's memory.
type authority struct {
	key  *ecdsa.PrivateKey
	root *x509.Certificate

	mu     sync.Mutex
	issued map[string]*tls.Certificate
}

var throwAway = sync.OnceValues(func() (_ *authority, err error) {
	a := &authority{issued: map[string]*tls.Certificate{}}
	if a.key, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader); err != nil {
		return nil, err
	}
	a.root = &x509.Certificate{Subject: pkix.Name{CommonName: "Seatrial's throw-away authority"}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign}
	signed, err := a.sign(a.root)
	if err == nil {
		a.root, err = x509.ParseCertificate(signed)
	}
	return a, err
})

func (a *authority) sign(c *x509.Certificate) ([]byte, error) {
	c.NotBefore, c.NotAfter = time.Now().AddDate(0, 0, -1), time.Now().AddDate(0, 0, 90)
	return x509.CreateCertificate(rand.Reader, c, a.root, &a.key.PublicKey, a.key)
}

func (a *authority) issue(host string) (*tls.Certificate, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.issued[host] != nil {
		return a.issued[host], nil
	}
	leaf := &x509.Certificate{Subject: pkix.Name{Organization: []string{"Seatrial"}}, KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		AuthorityKeyId: a.root.SubjectKeyId}
	if ip := net.ParseIP(host); ip != nil {
		leaf.IPAddresses = []net.IP{ip}
	} else {
		leaf.DNSNames = []string{host}
	}
	signed, err := a.sign(leaf)
	if err == nil {
		a.issued[host] = &tls.Certificate{Certificate: [][]byte{signed}, PrivateKey: a.key}
	}
	return a.issued[host], err
}

// Authority returns the certificate that a client must trust to reach a stand-in over TLS, as PEM.
func Authority() ([]byte, error) {
	a, err := throwAway()
	if err != nil {
		return nil, err
	}
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: a.root.Raw}), nil
}

// serverTLS takes the name of the host, for a client that sends none.
func serverTLS(host string) *tls.Config {
	return &tls.Config{NextProtos: []string{"h2", "http/1.1"}, GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
		a, err := throwAway()
		if err != nil {
			return nil, err
		}
		return a.issue(cmp.Or(hello.ServerName, host))
	}}
}
