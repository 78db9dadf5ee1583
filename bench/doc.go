// Package bench times the real program beside plain git. Each benchmark takes turns between the two in one
// run, and reports medians and their ratio; docs/performance.md has the command and the targets.
package bench
