package main

import (
	"context"

	"github.com/spf13/pflag"

	"cabecao-node/node"
	"cabecao-node/node/metrics"
	"cabecao-node/node/notify"
)

func init() { runExtras = append(runExtras, notifyFlag, metricsFlag) }

func notifyFlag(flags *pflag.FlagSet) func(context.Context, *node.Node) error {
	on := flags.Bool("notify", true, "show problems, conflict copies and new machines on the desktop; --notify=false turns that off")
	return func(ctx context.Context, n *node.Node) error {
		if !*on {
			return nil
		}
		return notify.Run(ctx, n)
	}
}

func metricsFlag(flags *pflag.FlagSet) func(context.Context, *node.Node) error {
	address := flags.String("metrics", "", "serve Prometheus /metrics and /healthz on this `host:port`")
	return func(ctx context.Context, n *node.Node) error {
		if *address == "" {
			return nil
		}
		return metrics.Serve(ctx, n, *address)
	}
}
