//go:build unix

package history

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"

	"cabecao-node/internal/testbed"
)

// processorTime is the milliseconds that a process and its ended children have used, where Linux tells.
// Unlike the clock, it says little of how busy the machine is.
func processorTime(pid int) (ms float64, ok bool) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return 0, false
	}
	const userTime, tick = 11, 10
	for _, field := range strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))[userTime : userTime+4] {
		ticks, _ := strconv.ParseFloat(field, 64)
		ms += ticks * tick
	}
	return ms, true
}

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
			before, measured := processorTime(m.PID())
			for b.Loop() {
				call(b, c.name, c.body)
			}
			if after, _ := processorTime(m.PID()); measured {
				b.ReportMetric((after-before)/float64(b.N), "cpu-ms/op")
			}
		})
	}
}
