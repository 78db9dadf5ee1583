//go:build unix

package history

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"cabecao-node/internal/testbed"
)

// BenchmarkPage times the page's calls in a brain of 1,000 notes and 50,000 operations.
func BenchmarkPage(b *testing.B) {
	m := testbed.New(b, testbed.Options{Notes: 1000, Operations: 50_000}).Machine("laptop")
	m.Start()
	m.AwaitState("synced")
	origin, key, _ := strings.Cut(link(m), "/#")
	call := func(b *testing.B, name, body string) json.RawMessage {
		request, _ := http.NewRequest(http.MethodPost, origin+"/api/"+name, strings.NewReader(body))
		request.Header.Set("Authorization", "Bearer "+key)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			b.Fatal(err)
		}
		defer response.Body.Close()
		var answer struct{ Data, Error json.RawMessage }
		if err := json.NewDecoder(response.Body).Decode(&answer); err != nil || answer.Error != nil {
			b.Fatalf("%s: %v %s", name, err, answer.Error)
		}
		return answer.Data
	}
	key = strings.Trim(string(call(b, "enter", "{}")), `"`)
	for _, c := range []struct{ what, name, body string }{
		{"first page", "timeline", `{"limit":50}`},
		{"search with no match", "timeline", `{"limit":50,"search":"absent"}`},
		{"note that never changed", "timeline", `{"limit":50,"note":"wiki/d000/Nota 7.md"}`},
		{"note that always changed", "timeline", `{"limit":50,"note":"` + testbed.History + `"}`},
		{"diff", "diff", `{"commit":"` + m.Head() + `"}`},
		{"preview", "preview", `{}`},
		{"restore points", "points", `{}`},
	} {
		b.Run(c.what, func(b *testing.B) {
			for b.Loop() {
				call(b, c.name, c.body)
			}
		})
	}
}
