//go:build deploy

package deploy

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"cabecao-node/internal/testbed"
)

func TestTheNATSConfigurationCarriesABrainAndWantsItsPassword(t *testing.T) {
	t.Parallel()
	dir, port := t.TempDir(), freePort(t)
	cert, key := filepath.Join(dir, "cert.pem"), filepath.Join(dir, "key.pem")
	run(t, "", nil, "openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1",
		"-keyout", key, "-out", cert)
	server := exec.CommandContext(t.Context(), "nats-server", "-c", "nats.conf", "--addr", "127.0.0.1", "--port", port)
	server.Env, server.Stderr = append(os.Environ(), "NATS_CERT="+cert, "NATS_KEY="+key, "NATS_PASSWORD=right"), t.Output()
	check(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() })

	w := testbed.New(t, testbed.Options{Binary: need(t, installed)})
	start := func(name, password string) *testbed.Machine {
		m := w.Machine(name)
		m.Reachable(false)
		m.Start("--nats", "tls://brain:"+password+"@127.0.0.1:"+port, "--nats-ca", cert)
		return m
	}
	laptop, desktop := start("laptop", "right"), start("desktop", "right")
	w.AwaitConnected()
	stranger := start("stranger", "wrong")
	w.Until("the wrong password is refused", func() bool { return strings.Contains(stranger.Agent("doctor").Stdout, "Authorization Violation") })

	w.Apart()
	laptop.Write("wiki/Fila.md", testbed.Note("Fila"))
	desktop.AwaitText("wiki/Fila.md", testbed.Note("Fila"))
}
