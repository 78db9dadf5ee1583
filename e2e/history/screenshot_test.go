//go:build unix

package history

import (
	"flag"
	"image/color"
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
	feeding := note("concept", "Sourdough starter", "Feed it once a day, with equal weights of flour and water, and keep it near 24 °C.\n\n"+
		"## Signs\n\nIt is ready when it has doubled.\nA spoonful floats.\nIt smells of yoghurt.\n\n## Holidays\n\n"+
		"In the fridge it lasts two weeks without feeding.\n")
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
			"2. Restore the newest hourly snapshot to a new volume. Snapshots are kept for 14 days.\n", 1))
	})
	write(desktop, 12*time.Minute, func() {
		wrong = desktop.WriteAs("claude-code", session, "memory/facts/Staging has no backups.md", note("fact", "Staging has no backups", "Nothing is kept.\n"))
	})
	server.Stop()
	laptop.Person("undo", "--op", wrong).OK()
	w.Converge()

	page := openPage(t, laptop)
	page.await("#points", "queues")
	page.click(row(update) + " summary")
	page.await(row(update)+" ins", "hourly")
	page.shoot("page", 910)
	page.click(row(update) + " .act")
	page.await("#confirm", "Undo")
	page.shoot("preview", 700)
	page.click("#cancel")

	clash(w, laptop, desktop, starter, strings.NewReplacer("once a", "twice a", "two weeks", "ten days").Replace(feeding),
		strings.NewReplacer("once a", "every other", "two weeks", "a month").Replace(feeding))
	laptop.Remove("wiki/d000")
	page.await(".problem", "at once")
	page.click(".clash .copy")
	page.shoot("clashes", 1000)
	page.click(".join")
	page.shoot("editor", 1000)
}

func TestScreenshotsOfAPlainBrain(t *testing.T) {
	if *screenshots == "" {
		t.Skip("give -screenshots FOLDER")
	}
	const trip, sign = "Travel/Lisbon in May.md", "Attachments/Sign.png"
	const plan = "# Lisbon in May\n\nWe land on Friday evening and stay in Alfama, a short walk from the river. Saturday is for the " +
		"tile museum, and on Sunday we take the early train to Sintra before the crowds arrive.\n\n- [ ] Book the train\n"
	laptop := plainBrain(t, map[string]string{trip: plan, "Travel/Packing list.md": "Shoes.\n", "Reading list.md": "Pessoa.\n",
		"Old ideas.md": "A boat.\n", sign: drawing(280, color.RGBA{200, 90, 60, 255})})
	laptop.Remove("Old ideas.md")
	laptop.Person("sync").OK()
	laptop.Save(sign, drawing(280, color.RGBA{47, 111, 98, 255}))
	laptop.Save("Reading list.md", "Pessoa.\nSaramago.\n")
	laptop.Agent("record", sign, "Reading list.md").OK()
	typeIn(laptop, trip, strings.Replace(plan, "Friday evening", "Thursday", 1),
		strings.NewReplacer("Friday evening", "Thursday night", "early train", "first bus").Replace(plan))

	page := openPage(t, laptop)
	page.click(".row.edit summary")
	page.click(".row.op summary")
	page.awaitCount(".row img", 2)
	page.await("#deleted", "Old ideas")
	page.shoot("plain", 950)
	page.click(`[name="note"]`)
	page.press("lis")
	page.awaitCount("#names li", 3)
	page.shoot("names", 420)
	page.click(`#names [title="` + trip + `"]`)
	page.await("#originals", trip)
	page.shoot("versions", 420)
	page.click(".row .read")
	page.await("#dialog", "Sintra")
	page.shoot("read", 420)
}

// shoot writes the page as it is now: light and dark, wide and narrow. The light, wide one has the bare name.
func (p tab) shoot(name string, height int64) {
	p.t.Helper()
	for _, view := range []struct {
		suffix, scheme string
		width, height  int64
	}{
		{"-narrow-dark", "dark", 390, height * 7 / 4},
		{"-narrow", "light", 390, height * 7 / 4},
		{"-dark", "dark", 1200, height},
		{"", "light", 1200, height},
	} {
		p.do(chromedp.EmulateViewport(view.width, view.height))
		_, err := chromedp.Call(p.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: view.scheme}}})
		if err != nil {
			p.t.Fatal(err)
		}
		p.do(chromedp.MouseEvent(chromedp.MouseMoved, 1, 1))
		eval[bool](p, `(scrollTo(0, 0), true)`)
		picture, err := chromedp.Run(p.ctx, chromedp.CaptureScreenshot())
		if err == nil {
			err = os.WriteFile(filepath.Join(*screenshots, name+view.suffix+".png"), picture, 0o666)
		}
		if err != nil || len(picture) > 200_000 {
			p.t.Fatalf("%s has %d bytes: %v", name, len(picture), err)
		}
	}
}
