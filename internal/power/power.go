// Package power tells of the machine going to sleep, where the system says so beforehand.
package power

import (
	"context"
	"log/slog"
)

// BeforeSleep calls prepare each time the machine is about to sleep, until ctx ends. The system waits for
// it, but only so long: 5 seconds by default on Linux, and about 2 on Windows.
func BeforeSleep(ctx context.Context, log *slog.Logger, prepare func()) {
	if err := watch(ctx, prepare); err != nil && ctx.Err() == nil {
		log.Debug("the system gives no notice of sleep", "error", err)
	}
}
