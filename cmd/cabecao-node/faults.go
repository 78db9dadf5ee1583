//go:build !faults

package main

import "cabecao-node/internal/fault"

// faults is nil in the program that people run. Tests build one with the tag `faults`.
func faults() fault.Hook { return nil }
