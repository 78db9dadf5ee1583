//go:build unix

package history

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/creack/pty"

	"cabecao-node/internal/testbed"
)

func TestUndoRedoAndRestoreOnThePageReachTheOtherMachine(t *testing.T) {
	w := testbed.New(t)
	laptop, desktop := w.Pair()
	page := openPage(t, laptop)
	page.await("#machines", "Online")

	const name = "wiki/Fila.md"
	op := desktop.Write(name, testbed.Note("Fila"))
	page.await(row(op), "claude-code on desktop")
	page.await(row(op)+" .arrived", "✓")
	page.click(row(op) + " .act")
	page.await("#dialog del", "20. Sobre Fila.")
	if !laptop.Exists(name) {
		t.Fatal("the preview removed the note")
	}
	page.click("#confirm")
	desktop.AwaitGone(name)
	page.await("#toast", "Undone.")
	page.await(row(op)+" .act", "Redo")

	// By keyboard alone: the newest row is the undo.
	eval[bool](page, `(document.activeElement.blur(), true)`)
	page.press("ju")
	page.await("#confirm", "Redo")
	page.press(kb.Tab + kb.Enter)
	desktop.AwaitText(name, testbed.Note("Fila"))
	page.await(".row.redo", "Redid Fila")

	session := testbed.NewID()
	desktop.WriteAs("codex", session, "wiki/Um.md", testbed.Note("Um"))
	desktop.WriteAs("codex", session, "wiki/Dois.md", testbed.Note("Dois"))
	page.awaitCount(".group:has(.session) .row", 2)
	page.click(".undo-session")
	page.await("#dialog-title", "Undo 2 changes")

	// What is done is what was shown: the session grows, and the page asks again.
	desktop.WriteAs("codex", session, "wiki/Três.md", testbed.Note("Três"))
	laptop.AwaitText("wiki/Três.md", testbed.Note("Três"))
	page.click("#confirm")
	page.await("#dialog-title", "Undo 3 changes")
	if !laptop.Exists("wiki/Um.md") {
		t.Fatal("a stale preview was carried out")
	}
	page.click("#confirm")
	desktop.AwaitGone("wiki/Três.md")
	desktop.AwaitGone("wiki/Um.md")

	w.Converge()
	session, tag := desktop.StartConsolidation()
	desktop.WriteAs("codex", session, name, testbed.Note("Pilha"))
	desktop.FinishConsolidation(session, tag)
	laptop.AwaitText(name, testbed.Note("Pilha"))
	page.click("#points .restore")
	page.await("#dialog ins", "1. Sobre Fila.")
	page.click("#confirm")
	desktop.AwaitText(name, testbed.Note("Fila"))

	desktop.Stop()
	page.await("#machines", "Offline")
	page.await(row(laptop.Write("wiki/Só.md", testbed.Note("Só"))), "not yet on desktop")
}

func TestConflictsAndProblemsAreSettledOnThePage(t *testing.T) {
	w := testbed.New(t)
	laptop, desktop := w.Pair()
	name, text := testbed.Seeded(1)
	copy := clash(w, laptop, desktop, name, testbed.WithLine(text, 3, "Do laptop."), testbed.WithLine(text, 3, "Do desktop."))
	kept, other := laptop.Read(name), laptop.Read(copy)
	page := openPage(t, laptop)
	page.awaitCount(".conflict mark", 2)
	page.await("#state", "1 conflict to settle")
	page.await(".clash", "3. Do laptop.")
	page.await(".clash", "3. Do desktop.")

	page.click(".keep-copy")
	desktop.AwaitText(name, other)
	desktop.AwaitGone(copy)
	page.awaitCount(".conflict", 0)
	page.click("#toast button")
	page.click("#confirm")
	desktop.AwaitText(name, kept)
	desktop.AwaitText(copy, other)

	// The note changes while the person types. Neither that change nor the typing is lost unseen.
	page.click(".join")
	eval[bool](page, `((e) => (e.setSelectionRange(e.value.length, e.value.length), true))(document.querySelector("textarea"))`)
	page.press("Both.")
	newer := testbed.WithLine(kept, 15, "Mais tarde.")
	desktop.Write(name, newer)
	page.await(".conflict mark", "15. Mais tarde.")
	page.click(".save")
	page.await(".conflict .warning", "has changed since you looked")
	if laptop.Read(name) != newer {
		t.Fatal("the joined text replaced a version that it was not made from")
	}
	page.click(".save")
	desktop.AwaitGone(copy)
	w.Converge()
	if joined := desktop.Read(name); !strings.Contains(joined, "3. Do laptop.\n") || !strings.Contains(joined, "3. Do desktop.\n") || !strings.HasSuffix(joined, "Both.") {
		t.Errorf("the joined note is:\n%s", joined)
	}

	for _, answer := range []string{"reject", "accept"} {
		if err := os.Rename(laptop.Path("wiki/d000"), filepath.Join(laptop.Home, answer)); err != nil {
			t.Fatal(err)
		}
		page.await(".problem", "at once")
		page.await("#state", "Stuck")
		page.click(".problem ." + answer)
		page.await("#dialog", "Nota 0.md")
		page.click("#confirm")
		page.awaitCount(".problem", 0)
		if w.Converge(); desktop.Exists(name) != (answer == "reject") || laptop.Exists(name) != desktop.Exists(name) {
			t.Fatalf("after %s, the laptop has the note: %t, and the desktop: %t", answer, laptop.Exists(name), desktop.Exists(name))
		}
	}
}

func TestThePageAnswersForTheFilesThatAreTicked(t *testing.T) {
	laptop := testbed.New(t).Cluster([]string{"laptop"})[0]
	laptop.Save("wiki/Aula.md", "key: AKIA"+"Q7R2M9XK4T6B3W8Z\n")
	laptop.Save("wiki/Real.md", "key: AKIA"+"Z8W3B6T4KX9M2R7Q\n")
	page := openPage(t, laptop)
	page.click(".paths summary")
	page.click(`.paths input[value="wiki/Real.md"]`)
	page.click(".problem .accept")
	page.await("#dialog", "wiki/Aula.md")
	page.click("#confirm")
	page.awaitCount(".paths", 0)
	if got := laptop.Git("ls-files", "wiki/Aula.md", "wiki/Real.md"); got != "wiki/Aula.md" {
		t.Errorf("%q is committed", got)
	}
}

func TestThePageOffersAnUndoThatClashesAnyway(t *testing.T) {
	laptop := testbed.New(t).Cluster([]string{"laptop"})[0]
	name, old := testbed.Seeded(1)
	op := laptop.Write(name, testbed.WithLine(old, 3, "Errado."))
	laptop.Write(name, testbed.WithLine(old, 3, "Pior."))
	page := openPage(t, laptop)
	page.click(row(op) + " .act")
	page.await("#confirm", "Undo anyway")
	page.click("#confirm")
	page.await("#dialog del", "3. Pior.")
	page.click("#confirm")
	laptop.AwaitText(name, old)
}

func TestHTMLInANoteStaysText(t *testing.T) {
	const markup = `<img src=planted onerror="window.planted=1"><script>window.planted=1</script><b class=planted>x</b>`
	const title = `<b class=planted onclick=planted()>&amp;`
	const name = "wiki/" + title + ".md"
	w := testbed.New(t)
	laptop, desktop := w.Pair()
	op := desktop.WriteAs(title, title, name, markup+"\n")
	w.Converge()
	clash(w, laptop, desktop, name, markup+"</textarea>1\n", markup+"</textarea>2\n")

	page := openPage(t, laptop)
	page.await(".conflict summary", name)
	page.await(".clash", markup+"</textarea>1")
	page.click(".join")
	page.await(".session", title)
	page.await(row(op)+" .title", title)
	page.click(row(op) + " summary")
	page.await(row(op)+" ins", markup)
	page.click(".row .act")
	page.await("#dialog", title)
	if eval[bool](page, `"planted" in window || document.querySelector("b, body script, img:not(header img)") !== null`) {
		t.Error("a note's text became markup")
	}
	if !eval[bool](page, `(() => { try { document.body.innerHTML = "<b>"; return false } catch { return true } })()`) {
		t.Error("the page's policy lets a string become markup")
	}
}

func TestTheTimelineIsPagedSearchedAndFiltered(t *testing.T) {
	w := testbed.New(t, testbed.Options{Operations: 70})
	laptop, desktop := w.Pair()
	first := desktop.WriteAs("codex", "", "wiki/Coração.md", testbed.Note("Coração"))
	w.Converge()
	laptop.Git("mv", "wiki/Coração.md", "wiki/Peito.md")
	renamed := laptop.Commit("Rename it")
	page := openPage(t, laptop)
	page.awaitCount(".row", 50)
	page.click("#more")
	page.awaitCount(".row", 72)
	page.awaitCount("#more", 0)

	page.press("/")
	page.choose("within", "search")
	page.choose("search", "") // the driver types a key even if the page took it
	page.press("CORACAO")
	page.awaitCount(".row", 1)
	page.await(row(first), "Coração")
	page.choose("search", "nothing like it")
	page.await("#empty", "Nothing matches.")
	page.choose("search", "")
	page.choose("machine", "desktop")
	page.awaitCount(".row", 1)
	page.choose("machine", "")
	page.choose("client", "git")
	page.click(row(renamed) + " summary")
	page.awaitCount(".row", 1)
	page.await(row(renamed), "wiki/Coração.md → wiki/Peito.md")
	page.click(row(renamed) + " .follow")
	page.awaitCount(".row", 2)
	page.await(row(first), "codex on desktop")

	page.do(chromedp.EmulateViewport(340, 700))
	if width := eval[int](page, `document.documentElement.scrollWidth`); width > 340 {
		t.Errorf("the page is %d pixels wide in a window of 340", width)
	}
}

func TestOnlyThePersonsOwnPageIsAnswered(t *testing.T) {
	w := testbed.New(t)
	laptop, _ := w.Pair()
	op := laptop.Write("wiki/Fila.md", testbed.Note("Fila"))
	if refused := laptop.Agent("open", "--no-browser").Fails(4, "human_only"); strings.Contains(refused.Stdout+refused.Stderr, "http") {
		t.Error("an agent was given a link")
	}

	// The browser is given a private file, and never the link.
	laptop.Env = append(laptop.Env, "BROWSER="+laptop.Script("browser", `printf %s "$*" > "$HOME/arguments"`))
	laptop.Person("open").OK()
	var file []byte
	w.Until("the browser is started", func() bool { file, _ = os.ReadFile(filepath.Join(laptop.Home, "arguments")); return len(file) > 0 })
	if info, err := os.Stat(string(file)); err != nil || info.Mode().Perm() != 0o600 {
		t.Fatalf("the browser was given %q: %v, %v", file, info, err)
	}
	page := newTab(t, w)
	page.do(chromedp.Navigate("file://" + string(file)))
	w.Until("the file leads to the page", func() bool {
		shown, _ := chromedp.Run(page.ctx, chromedp.Evaluate[bool](`document.querySelector(".row") !== null`)) // it fails between the two
		return shown
	})
	origin, token := eval[string](page, `location.origin`), eval[string](page, `sessionStorage.token`)
	if address := eval[string](page, `location.href`); address != origin+"/" || !strings.HasPrefix(origin, "http://127.0.0.1:") {
		t.Errorf("the page is at %s", address)
	}

	undo := fmt.Sprintf(`{"op":%q}`, op)
	post := func(call, key, host, from string) (int, string) {
		request, _ := http.NewRequest(http.MethodPost, origin+"/api/"+call, strings.NewReader(undo))
		for name, value := range map[string]string{"Authorization": key, "Origin": from} {
			if value != "" {
				request.Header.Set(name, value)
			}
		}
		request.Host = host
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		return response.StatusCode, string(body)
	}
	elsewhere := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<p>Another site") }))
	defer elsewhere.Close()
	unused, _ := url.Parse(link(laptop))
	for _, call := range []string{"undo", "preview", "timeline", "watch", "picture"} {
		for _, c := range []struct {
			what, key, host, from string
			status                int
		}{
			{"no token", "", "", origin, 401},
			{"a wrong token", "Bearer " + strings.Repeat("A", len(token)), "", origin, 401},
			{"a link's ticket", "Bearer " + unused.Fragment, "", origin, 401},
			{"another host", "Bearer " + token, "notes.example:" + unused.Port(), "", 403},
			{"another origin", "Bearer " + token, "", elsewhere.URL, 403},
			{"a file's origin", "Bearer " + token, "", "null", 403},
		} {
			if status, body := post(call, c.key, c.host, c.from); status != c.status || strings.Contains(body, "Fila") {
				t.Errorf("%s with %s: %d %s", call, c.what, status, body)
			}
		}
	}
	page.do(chromedp.Navigate(elsewhere.URL))
	if !eval[bool](page, `fetch(%s, {method: "POST", headers: {Authorization: "Bearer " + %s}, body: %s}).then(() => false, () => true)`, origin+"/api/undo", token, undo) {
		t.Error("another site was answered")
	}
	if laptop.Undone(op) {
		t.Fatal("a refused request undid the operation")
	}
	if status, body := post("undo", "Bearer "+token, "", origin); status != 200 || !laptop.Undone(op) {
		t.Errorf("the same request from the page: %d %s", status, body)
	}

	if status, _ := post("enter", "Bearer "+unused.Fragment, "", origin); status != 200 {
		t.Errorf("a new link is answered with %d", status)
	}
	second := newTab(t, w)
	second.do(chromedp.Navigate(unused.String()))
	second.await("#notice", "has been used")
	second.awaitCount("#app", 0)
	if log := laptop.Log(); strings.Contains(log, token) || strings.Contains(log, unused.Fragment) {
		t.Error("the node logged a token")
	}
}

func TestOpenServesThePageItselfWhileTheNodeIsStopped(t *testing.T) {
	w := testbed.New(t)
	laptop := w.Machine("laptop")
	op := laptop.Write("wiki/Fila.md", testbed.Note("Fila"))
	page := newTab(t, w)
	open := laptop.Command(w.Binary, "open", "--no-browser")
	terminal, err := pty.Start(open)
	if err != nil {
		t.Fatal(err)
	}
	defer terminal.Close()
	defer func() { _ = open.Process.Kill() }()
	line, _ := bufio.NewReader(terminal).ReadString('\n')
	_, address, _ := strings.Cut(line, "http://")
	address, _, _ = strings.Cut(strings.TrimSpace(address), "\x1b")

	page.do(chromedp.Navigate("http://" + address))
	page.await("#state", "Not running")
	page.click(row(op) + " .act")
	page.click("#confirm")
	laptop.AwaitGone("wiki/Fila.md")
	laptop.Start()
	page.await("#state", "Synced")

	_ = open.Process.Signal(syscall.SIGINT)
	if err := open.Wait(); err != nil {
		t.Error("interrupted, open ended with", err)
	}
	page.await("#notice", "has stopped")
}
