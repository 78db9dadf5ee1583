//go:build !linux && !windows

package power

import (
	"context"
	"errors"
)

// macOS gives notice only through IOKit, which a program without cgo cannot call.
func watch(context.Context, func()) error { return errors.ErrUnsupported }
