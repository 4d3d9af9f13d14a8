package hosting

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/hfexpire/hfexpire/internal/redistest"
)

// An identity is a certificate and its key, also as PEM files.
type identity struct {
	certificate       *x509.Certificate
	key               ed25519.PrivateKey
	certFile, keyFile string
}

// issue returns an identity for a host name or address, or a CA if there is no issuer.
func issue(t *testing.T, name string, issuer *identity) *identity {
	public, key, err := ed25519.GenerateKey(nil)
	redistest.Must(t, err)
	id := &identity{key: key, certificate: &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
		BasicConstraintsValid: true, IsCA: issuer == nil,
	}}
	if ip := net.ParseIP(name); ip != nil {
		id.certificate.IPAddresses = []net.IP{ip}
	} else {
		id.certificate.DNSNames = []string{name}
	}
	if issuer == nil {
		issuer = id
	}
	certificateDER, err := x509.CreateCertificate(rand.Reader, id.certificate, issuer.certificate, public, issuer.key)
	redistest.Must(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	redistest.Must(t, err)
	id.certFile, id.keyFile = redistest.WritePEM(t, "CERTIFICATE", certificateDER), redistest.WritePEM(t, "PRIVATE KEY", keyDER)
	return id
}

// startTLS starts a server that demands a client certificate on a second port.
func startTLS(t *testing.T, ca *identity, name string, config ...string) (server *redistest.Server, port string) {
	id, port := issue(t, name, ca), redistest.FreePort(t)
	return redistest.StartServer(t, redistest.System, append([]string{
		"bind 127.0.0.1 -::1", "tls-port " + port, "tls-ca-cert-file " + ca.certFile, "tls-cert-file " + id.certFile, "tls-key-file " + id.keyFile,
	}, config...)...), port
}

func clientFlags(t *testing.T, ca *identity) []string {
	client := issue(t, "hfexpire", ca)
	return []string{"--redis-ca", ca.certFile, "--redis-cert", client.certFile, "--redis-key", client.keyFile}
}

func TestTLS(t *testing.T) {
	t.Parallel()
	ca := issue(t, "ca", nil)
	server, port := startTLS(t, ca, "127.0.0.1")
	url, flags := "rediss://127.0.0.1:"+port, clientFlags(t, ca)

	wantRefusal(t, "unknown authority", url, clientFlags(t, issue(t, "other-ca", nil))...)
	wantRefusal(t, "localhost", "rediss://localhost:"+port, flags...)
	wantRefusal(t, "cannot use Redis", url, "--redis-ca", ca.certFile)
	wantRefusal(t, "holds no PEM certificate", url, "--redis-ca", ca.keyFile)
	wantRefusal(t, "must start with rediss://", server.URL(), flags...)

	p := serve(t, url, flags...)
	expireField(p.Client, "h", "f")
	// As a server does with idle connections. No write may be lost on one.
	redistest.Must(t, server.Client.ClientKillByFilter(t.Context(), "TYPE", "normal").Err())
	p.Do("POST /hashes/h/fields/n/increment", obj{}).WantValue("1")
}

func TestTLSClusterWhoseCertificateNamesOnlyTheURLHost(t *testing.T) {
	t.Parallel()
	ca := issue(t, "ca", nil)
	node, port := startTLS(t, ca, "localhost", "cluster-enabled yes", "tls-cluster yes", "cluster-announce-ip 127.0.0.1")
	redistest.Must(t, node.Client.ClusterAddSlotsRange(t.Context(), 0, 16383).Err())
	redistest.Await(t, "the cluster to form", func() bool {
		return strings.Contains(node.Client.ClusterInfo(t.Context()).Val(), "cluster_state:ok")
	})
	expireField(serve(t, "rediss://localhost:"+port, clientFlags(t, ca)...).Client, "h", "f")
}

func TestTLSSentinelWithPasswords(t *testing.T) {
	t.Parallel()
	ca := issue(t, "ca", nil)
	_, primaryPort := startTLS(t, ca, "127.0.0.1", "user app on >data ~* &* +@all")
	_, port := startTLS(t, ca, "127.0.0.1", "tls-replication yes", "requirepass watch", "sentinel monitor main 127.0.0.1 "+primaryPort+" 1")
	url := "rediss://:watch@127.0.0.1:" + port + "?master_name=main&username=app&password=data"
	expireField(serve(t, url, clientFlags(t, ca)...).Client, "h", "f")
}
