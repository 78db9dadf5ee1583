//go:build unix

package history

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"cabecao-node/internal/testbed"
)

var screenshots = flag.String("screenshots", "", "write pictures of the page into this `folder`; docs/page.png is its page.png")

func TestScreenshots(t *testing.T) {
	if *screenshots == "" {
		t.Skip("give -screenshots FOLDER")
	}
	note := func(kind, title, body string) string {
		return "---\ntype: " + kind + "\n---\n# " + title + "\n\n" + body
	}
	const backups, starter = "memory/procedures/Restoring from backup.md", "wiki/concepts/Sourdough starter.md"
	steps := note("procedure", "Restoring from backup", "1. Stop the writers.\n2. Restore last night's snapshot to a new volume.\n3. Check the row counts before switching over.\n")
	feeding := note("concept", "Sourdough starter", "Feed it once a day, 1:1:1 by weight.\nKeep it near 24 °C.\n")
	w := testbed.New(t, testbed.Options{Files: map[string]string{backups: steps, starter: feeding}})
	machines := w.Cluster([]string{"laptop", "desktop", "home-server"})
	laptop, desktop, server := machines[0], machines[1], machines[2]
	// write dates a commit, so that the picture is of a day and not of a second.
	write := func(m *testbed.Machine, ago time.Duration, do func()) {
		env := m.Env
		m.Env = append(slices.Clone(env), "GIT_AUTHOR_DATE="+time.Now().Add(-ago).Format(time.RFC3339))
		do()
		m.Env = env
		w.Converge()
	}
	write(desktop, 23*time.Hour, func() {
		desktop.Locked(func() {
			desktop.Save("wiki/syntheses/Queues.md", note("synthesis", "Queues", "Bound every queue.\n"))
			desktop.Commit(testbed.Message{Op: testbed.NewID(), Session: testbed.NewID(), Machine: "desktop", Client: "claude-code",
				Body: []string{"consolidate: Merge the notes on queues", "- add synthesis: Queues"}}.String())
		})
	})
	write(laptop, 190*time.Minute, func() {
		laptop.WriteAs("cli", "", "memory/preferences/Short commit subjects.md", note("preference", "Short commit subjects", "At most 60 characters.\n"))
	})
	session := testbed.NewID()
	write(laptop, 95*time.Minute, func() {
		laptop.WriteAs("codex", session, "wiki/decisions/Use SQLite for the job queue.md", note("decision", "Use SQLite for the job queue", "One file, no server.\n"))
	})
	write(laptop, 91*time.Minute, func() {
		laptop.WriteAs("codex", session, "memory/gotchas/WAL mode needs a local disk.md", note("gotcha", "WAL mode needs a local disk", "Not over NFS.\n"))
	})
	var wrong, update string
	session = testbed.NewID()
	write(desktop, 14*time.Minute, func() {
		update = desktop.WriteAs("claude-code", session, backups, strings.Replace(steps, "2. Restore last night's snapshot to a new volume.\n",
			"2. Restore the newest hourly snapshot to a new volume.\n   Snapshots are kept for 14 days.\n", 1))
	})
	write(desktop, 12*time.Minute, func() {
		wrong = desktop.WriteAs("claude-code", session, "memory/facts/Staging has no backups.md", note("fact", "Staging has no backups", "Nothing is kept.\n"))
	})
	server.Stop()
	laptop.Person("undo", "--op", wrong).OK()
	w.Converge()

	page := openPage(t, laptop)
	shoot := func(name, scheme string, width, height int64) {
		page.do(chromedp.EmulateViewport(width, height))
		_, err := chromedp.Call(page.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}})
		if err != nil {
			t.Fatal(err)
		}
		page.do(chromedp.MouseClickXY(1, 1))
		eval[bool](page, `(scrollTo(0, 0), true)`)
		picture, err := chromedp.Run(page.ctx, chromedp.CaptureScreenshot())
		if err == nil {
			err = os.WriteFile(filepath.Join(*screenshots, name+".png"), picture, 0o666)
		}
		if err != nil || len(picture) > 200_000 {
			t.Fatalf("%s has %d bytes: %v", name, len(picture), err)
		}
	}
	page.await("#points", "queues")
	page.click(row(update) + " summary")
	page.await(row(update)+" ins", "hourly")
	shoot("page", "light", 1200, 910)
	page.click(row(update) + " .act")
	page.await("#confirm", "Undo")
	shoot("preview", "light", 1200, 700)
	page.click("#cancel")

	clash(w, laptop, desktop, starter, strings.Replace(feeding, "once a day", "twice a day", 1), strings.Replace(feeding, "1:1:1", "1:5:5", 1))
	laptop.Remove("wiki/d000")
	page.await(".problem", "removed")
	page.awaitCount(".conflict mark", 2)
	shoot("dark", "dark", 1200, 1000)
	shoot("narrow", "light", 390, 1700)
}
