package main

import (
	"context"
	"io"
	"strings"
	"time"

	"mvdan.cc/sh/v3/interp"
)

// utilities has the programs of Git for Windows that the tests' filters use.
func utilities(next interp.ExecHandlerFunc) interp.ExecHandlerFunc {
	return func(ctx context.Context, args []string) error {
		switch args[0] {
		case "sleep":
			seconds, err := time.ParseDuration(args[1] + "s")
			time.Sleep(seconds)
			return err
		case "tr":
			return translate(interp.HandlerCtx(ctx), expand(args[1]), expand(args[2]))
		}
		return next(ctx, args)
	}
}

func translate(streams interp.HandlerContext, from, to string) error {
	data, err := io.ReadAll(streams.Stdin)
	if err != nil {
		return err
	}
	for i, b := range data {
		if at := strings.IndexByte(from, b); at >= 0 {
			data[i] = to[at]
		}
	}
	_, err = streams.Stdout.Write(data)
	return err
}

// expand spells out a list of ranges, such as n-za-m.
func expand(ranges string) (letters string) {
	for ; len(ranges) >= 3; ranges = ranges[3:] {
		for letter := ranges[0]; letter <= ranges[2]; letter++ {
			letters += string(letter)
		}
	}
	return letters
}
