// Package history tests seeing the history and mending it, against real nodes: in the terminal, and on the
// page in Chromium.
package history
