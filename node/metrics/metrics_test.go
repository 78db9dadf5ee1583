//go:build unix

package metrics_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"cabecao-node/internal/testbed"
)

func listen(t *testing.T) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

func TestMetricsAndHealth(t *testing.T) {
	w := testbed.New(t)
	laptop, desktop, free := w.Machine("laptop"), w.Machine("desktop"), listen(t)
	_ = free.Close()
	laptop.Start("--metrics", free.Addr().String())
	desktop.Start()
	var page string
	shows := func(path string, lines ...string) {
		t.Helper()
		for _, line := range lines {
			w.Until(path+" shows "+line, func() bool {
				answer, err := http.Get("http://" + free.Addr().String() + path)
				if err != nil {
					return false
				}
				defer answer.Body.Close()
				body, _ := io.ReadAll(answer.Body)
				page = fmt.Sprint(answer.StatusCode, " ", string(body))
				return strings.Contains(page, line)
			})
		}
	}
	w.AwaitConnected()
	peer := fmt.Sprintf(`cabecao_node_peer_online{key=%q,machine="desktop"}`, laptop.Status().Peers[0].Key[:8])
	shows("/metrics", `cabecao_node_events_total{kind="undo"} 0`, "go_goroutines ", "process_cpu_seconds_total ", peer+" 1", "cabecao_node_remote_reachable 1")
	desktop.Undo(desktop.Write("wiki/A.md", testbed.Note("A")))
	shows("/metrics", `cabecao_node_events_total{kind="undo"} 1`, `cabecao_node_state{state="synced"} 1`)

	laptop.Save("wiki/Private name.md", "AKIA"+"Q3ZR7T2LMN8PV4WC\n")
	shows("/healthz", "503 blocked secret\n")
	if shows("/metrics", `cabecao_node_problem{code="secret"} 1`); strings.Contains(page, "Private") {
		t.Errorf("a note is named:\n%s", page)
	}
	laptop.Remove("wiki/Private name.md")
	w.Apart()
	shows("/metrics", peer+" 0", "cabecao_node_remote_reachable 0")
	shows("/healthz", "200 synced\n")
	laptop.Stop()
}

func TestAnAddressThatCannotBeUsed(t *testing.T) {
	laptop := testbed.New(t).Machine("laptop")
	laptop.Agent("run", "--listen", "127.0.0.1:0", "--metrics", "9464").Fails(1, "invalid_argument")
	laptop.Agent("run", "--listen", "127.0.0.1:0", "--metrics", listen(t).Addr().String()).Fails(1, "port_in_use")
}
