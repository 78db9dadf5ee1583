// Package metrics serves a running node's Prometheus metrics and its health check. Neither shows a
// note's name or text.
package metrics

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"cabecao-node/internal/refusal"
	"cabecao-node/node"
	"cabecao-node/node/api"
	"cabecao-node/node/engine"
)

// patience is how long the node's loop has to answer.
const patience = 5 * time.Second

// Serve answers /metrics and /healthz on the address, until ctx ends.
func Serve(ctx context.Context, n *node.Node, address string) error {
	if _, _, err := net.SplitHostPort(address); err != nil {
		return refusal.New(refusal.InvalidArgument, "--metrics: %v", err).Try("Give HOST:PORT, such as 127.0.0.1:9464.")
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return refusal.New(refusal.PortInUse, "--metrics: %v", err).Try("Give it an address of this machine, with a port that is free.")
	}
	status := func() (api.Report, error) { return api.Status.On(n, ctx, api.None{}) }
	counted := prometheus.NewCounterVec(prometheus.CounterOpts{Name: prefix + "events_total", Help: "Events since the node started."}, []string{"kind"})
	for _, kind := range []engine.EventKind{engine.EventOp, engine.EventUndo, engine.EventEdit, engine.EventMerge, engine.EventConflict,
		engine.EventPushed, engine.EventProblem, engine.EventCleared, engine.EventOnline, engine.EventOffline, engine.EventEnrolled} {
		counted.WithLabelValues(string(kind)) // a series that starts at zero shows its first rise
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(counted, gauges(status), collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))

	routes := http.NewServeMux()
	routes.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4}))
	routes.Handle("GET /healthz", health(status))
	server := &http.Server{Handler: http.TimeoutHandler(routes, patience, "the node does not answer\n"), ReadHeaderTimeout: patience, IdleTimeout: 2 * time.Minute}
	events, served := n.Listen(ctx), make(chan error, 1)
	go func() { served <- server.Serve(listener) }()
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	for {
		select {
		case event, open := <-events:
			switch {
			case open:
				counted.WithLabelValues(string(event.Kind)).Inc()
			case ctx.Err() == nil:
				events = n.Listen(ctx)
			default:
				events = nil
			}
		case err := <-served:
			if errors.Is(err, http.ErrServerClosed) {
				return nil
			}
			return fmt.Errorf("serving metrics: %w", err)
		}
	}
}

// health fails while a problem on this machine needs the person. Being offline or paused is healthy.
func health(status func() (api.Report, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		report, err := status()
		if err != nil {
			http.Error(w, string(engine.Stopped), http.StatusServiceUnavailable)
			return
		}
		text, code := string(report.State), http.StatusOK
		for _, p := range report.Problems {
			text, code = text+" "+string(p.Code), http.StatusServiceUnavailable
		}
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		w.WriteHeader(code)
		fmt.Fprintln(w, text)
	}
}
