//go:build unix

package history

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"cabecao-node/internal/testbed"
)

// chromium is started once, by the first test that needs it. No name resolves in it, so that its own
// background services reach nothing.
var chromium = sync.OnceValues(func() (context.Context, error) {
	allocator, stop := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(chromiumPath()), chromedp.NoSandbox, chromedp.DisableGPU, chromedp.WSURLReadTimeout(2*time.Minute),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-domain-reliability", true), chromedp.Flag("lang", "en-GB"),
		chromedp.Flag("disable-features", "Translate,MediaRouter,DnsOverHttps,OptimizationHints,AutofillServerCommunication,NetworkTimeServiceQuerying"))...)
	browser, _ := chromedp.NewContext(allocator)
	stopChromium = func() { _ = chromedp.Cancel(browser); stop() }
	return browser, chromedp.Do(browser, chromedp.Navigate("about:blank"))
})

var stopChromium = func() {}

func TestMain(m *testing.M) {
	defer func() { stopChromium() }()
	m.Run()
}

func chromiumPath() string {
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	return ""
}

// tab is a page in Chromium. Its test fails if it throws, or asks for anything beyond loopback.
type tab struct {
	t     *testing.T
	world *testbed.World
	ctx   context.Context
}

func newTab(t *testing.T, w *testbed.World) tab {
	t.Helper()
	if chromiumPath() == "" && os.Getenv("CI") == "" {
		t.Skip("Chromium is not installed")
	}
	browser, err := chromium()
	if err != nil {
		t.Fatal("starting Chromium:", err)
	}
	ctx, closeTab := chromedp.NewContext(browser)
	var mu sync.Mutex
	var faults []string
	t.Cleanup(func() {
		closeTab()
		mu.Lock()
		defer mu.Unlock()
		for _, fault := range faults {
			t.Error(fault)
		}
	})
	if err := chromedp.Listen(ctx, func(event any) {
		mu.Lock()
		defer mu.Unlock()
		switch event := event.(type) {
		case *network.EventRequestWillBeSent:
			to, err := url.Parse(strings.TrimPrefix(event.Request.URL, "blob:"))
			// Chromium draws the icon of a date field from a data: address, which reaches no host.
			if err != nil || to.Hostname() != "127.0.0.1" && to.Scheme != "file" && to.Scheme != "data" {
				faults = append(faults, "the page asked for "+event.Request.URL)
			}
		case *runtime.EventExceptionThrown:
			details, _ := json.Marshal(event.ExceptionDetails)
			faults = append(faults, "the page threw "+string(details))
		}
	}); err != nil {
		t.Fatal(err)
	}
	page := tab{t, w, ctx}
	page.do(chromedp.EmulateViewport(1200, 900))
	return page
}

// link asks the machine's node for a link to its page.
func link(m *testbed.Machine) string {
	var data struct{ URL string }
	m.Person("open", "--no-browser").OK().Decode(&data)
	return data.URL
}

func openPage(t *testing.T, m *testbed.Machine) tab {
	t.Helper()
	page := newTab(t, m.World)
	page.do(chromedp.Navigate(link(m)))
	page.await("#machines", m.Name)
	return page
}

func (p tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, p.world.Patience)
	defer cancel()
	if err := chromedp.Do(ctx, steps...); err != nil {
		p.t.Fatal(err)
	}
}

// eval runs an expression, in which each %s is one of the strings, quoted.
func eval[T any](p tab, expression string, texts ...string) T {
	p.t.Helper()
	quoted := make([]any, len(texts))
	for i, text := range texts {
		quoted[i], _ = json.Marshal(text)
	}
	value, err := chromedp.Run(p.ctx, chromedp.Evaluate[T](fmt.Sprintf(expression, quoted...), chromedp.EvalAwaitPromise))
	if err != nil {
		p.t.Fatalf("%s: %v", expression, err)
	}
	return value
}

// texts is the text of each element that fits the selector and can be seen.
func (p tab) texts(selector string) []string {
	p.t.Helper()
	return eval[[]string](p, `[...document.querySelectorAll(%s)].filter((e) => e.checkVisibility()).map((e) => e.innerText)`, selector)
}

func (p tab) until(what string, check func() bool) {
	p.t.Helper()
	met := false
	defer func() {
		if !met {
			p.t.Logf("the page shows:\n%s", p.texts("body"))
		}
	}()
	p.world.Until(what, check)
	met = true
}

func (p tab) await(selector, text string) {
	p.t.Helper()
	p.until(fmt.Sprintf("%s shows %q", selector, text), func() bool {
		texts := p.texts(selector)
		return len(texts) > 0 && strings.Contains(strings.Join(texts, "\n"), text)
	})
}

func (p tab) awaitCount(selector string, n int) {
	p.t.Helper()
	p.until(fmt.Sprintf("there are %d of %s", n, selector), func() bool { return len(p.texts(selector)) == n })
}

// click clicks with the mouse, once the element is there. An update may move it between finding it and
// the press, so a press that misses is swallowed and made again.
func (p tab) click(selector string) {
	p.t.Helper()
	p.until("a click on "+selector, func() bool {
		at := eval[[]float64](p, `((target) => {
			if (!target?.checkVisibility() || target.disabled) return [];
			target.scrollIntoView({block: "center"});
			window.hit = false;
			window.aim = (event) => {
				window.hit = target.contains(event.target);
				if (!window.hit) { event.preventDefault(); event.stopPropagation(); }
			};
			addEventListener("click", window.aim, true);
			const box = target.getBoundingClientRect();
			return [box.x + box.width / 2, box.y + box.height / 2];
		})(document.querySelector(%s))`, selector)
		if len(at) == 0 {
			return false
		}
		p.do(chromedp.MouseClickXY(at[0], at[1]))
		return eval[bool](p, `(removeEventListener("click", window.aim, true), window.hit)`)
	})
}

func (p tab) press(keys string) {
	p.t.Helper()
	p.do(chromedp.KeyEvent(keys))
}

// choose sets one of the timeline's filters.
func (p tab) choose(name, value string) {
	p.t.Helper()
	eval[bool](p, `((field) => (field.value = %s, field.dispatchEvent(new Event("input", {bubbles: true}))))(document.forms.filters[%s])`, value, name)
}

func row(op string) string { return fmt.Sprintf(`.row[data-op=%q]`, op) }

// clash has both machines change the same line of a note while apart, and returns the copy that results.
func clash(w *testbed.World, laptop, desktop *testbed.Machine, name, ours, theirs string) (copy string) {
	w.T.Helper()
	w.Apart()
	laptop.Write(name, ours)
	desktop.Write(name, theirs)
	w.Settle()
	copies := laptop.Copies()
	if len(copies) != 1 {
		w.T.Fatalf("the clash left the copies %q", copies)
	}
	return copies[0]
}
