package main

import (
	"context"
	"io"
	"os"
	"strings"
	"time"

	"mvdan.cc/sh/v3/interp"
)

// utilities has the programs of Git for Windows that the tests' filters and hooks use.
func utilities(next interp.ExecHandlerFunc) interp.ExecHandlerFunc {
	return func(ctx context.Context, args []string) error {
		switch args[0] {
		case "sleep":
			seconds, err := time.ParseDuration(args[1] + "s")
			time.Sleep(seconds)
			return err
		case "cat":
			return concatenate(interp.HandlerCtx(ctx), args[1:])
		case "tr":
			return translate(interp.HandlerCtx(ctx), expand(args[1]), expand(args[2]))
		}
		return next(ctx, args)
	}
}

func concatenate(streams interp.HandlerContext, files []string) error {
	if len(files) == 0 {
		_, err := io.Copy(streams.Stdout, streams.Stdin)
		return err
	}
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		if _, err := streams.Stdout.Write(data); err != nil {
			return err
		}
	}
	return nil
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
