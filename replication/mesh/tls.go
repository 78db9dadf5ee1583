package mesh

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"fmt"
	"math/big"
	"time"

	"cabecao-node/replication/roster"
)

// selfSigned wraps the node's key for TLS. Peers look at nothing in it but the key.
func selfSigned(id *roster.Identity) (tls.Certificate, error) {
	template := &x509.Certificate{SerialNumber: big.NewInt(1),
		NotBefore: time.Unix(0, 0), NotAfter: time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, id.Signer().Public(), id.Signer())
	if err != nil {
		return tls.Certificate{}, fmt.Errorf("making the node's certificate: %w", err)
	}
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: id.Signer()}, nil
}

// pinned is for either end of a connection. The handshake goes on to prove that the other end holds the
// key that accept was shown.
func pinned(certificate tls.Certificate, accept func(rawKey) error) *tls.Config {
	return &tls.Config{
		MinVersion:                  tls.VersionTLS13,
		Certificates:                []tls.Certificate{certificate},
		ClientAuth:                  tls.RequireAnyClientCert,
		InsecureSkipVerify:          true, // there is no authority and no name: VerifyConnection decides
		SessionTicketsDisabled:      true,
		DynamicRecordSizingDisabled: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			if len(state.PeerCertificates) > 0 {
				if public, ok := state.PeerCertificates[0].PublicKey.(ed25519.PublicKey); ok {
					return accept(rawKey(public))
				}
			}
			return errors.New("something other than a node answers there")
		},
	}
}

// ticket is a secret that both ends of one TLS connection derive. It ties the NATS client to the key
// that was pinned, and gives the link subjects of its own.
type ticket string

func ticketOf(conn *tls.Conn) ticket {
	state := conn.ConnectionState()
	secret, _ := state.ExportKeyingMaterial("EXPORTER-cabecao-node-link-1", nil, 16) // always there in TLS 1.3
	return ticket(hex.EncodeToString(secret))
}

// up is the subject for frames from the dialler, and down for frames to it.
func (t ticket) up() string   { return "cabecao.link." + string(t) + ".up" }
func (t ticket) down() string { return "cabecao.link." + string(t) + ".down" }
