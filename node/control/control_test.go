package control

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"cabecao-node/internal/refusal"
)

func echo(_ context.Context, method string, in json.RawMessage) (any, error) {
	if method == "refuse" {
		return in, refusal.New(refusal.Busy, "no")
	}
	return in, nil
}

func TestAnAnswerComesBackHoweverLongThePath(t *testing.T) {
	for _, name := range []string{"s", strings.Repeat("s", 120)} {
		path := filepath.Join(t.TempDir(), name)
		listener, err := Listen(path)
		if err != nil {
			t.Fatal(err)
		}
		ctx, stop := context.WithCancel(t.Context())
		var serving sync.WaitGroup
		serving.Go(func() { Serve(ctx, listener, "test", echo) })
		for _, method := range []string{"answer", "refuse"} {
			conn, err := Dial(ctx, path)
			if err != nil {
				t.Fatal(err)
			}
			in, out := strings.Repeat("é", 1<<18), ""
			err = conn.Ask(method, in, &out)
			conn.Close()
			if out != in || (err != nil) != (method == "refuse") || err != nil && !refusal.Is(err, refusal.Busy) {
				t.Errorf("%s gave %d bytes of %d, and %v", method, len(out), len(in), err)
			}
		}
		if Lost(path) || os.Remove(path) != nil || !Lost(path) {
			t.Error("Lost does not follow the file")
		}
		stop()
		_ = listener.Close()
		serving.Wait()
		if _, err := Dial(t.Context(), path); err == nil {
			t.Error("a closed socket answers")
		}
	}
}
