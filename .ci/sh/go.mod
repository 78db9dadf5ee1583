module sh

go 1.26.0

require mvdan.cc/sh/v3 v3.15.0

require (
	golang.org/x/sys v0.50.0 // indirect
	golang.org/x/term v0.48.0 // indirect
)
