//go:build unix

package history

import (
	"os"
	"slices"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	"cabecao-node/internal/config"
	"cabecao-node/internal/testbed"
)

// plainBrain starts a machine on a folder of notes that has no Cabeção. They are its first commit, a week old.
func plainBrain(t *testing.T, notes map[string]string) *testbed.Machine {
	t.Helper()
	m := testbed.New(t).Machine("laptop")
	m.Git("rm", "-qr", ".")
	m.Save(config.PlainFileName, config.PlainFile)
	for name, text := range notes {
		m.Save(name, text)
	}
	m.Git("add", "-A")
	env, began := m.Env, time.Now().AddDate(0, 0, -7).Format(time.RFC3339)
	m.Env = append(slices.Clone(env), "GIT_COMMITTER_DATE="+began)
	m.Git("commit", "-q", "--amend", "-m", "Start", "--date", began)
	m.Env = env
	m.Git("push", "-qf", "origin", testbed.Branch)
	m.Start()
	return m
}

// typeIn saves each text in turn, as an editor would, and has it committed.
func typeIn(m *testbed.Machine, name string, texts ...string) {
	for _, text := range texts {
		m.Save(name, text)
		m.Person("sync").OK()
	}
}

func TestOneNoteIsFoundReadAndRestoredByKeyboard(t *testing.T) {
	const name, first = "Horta/Feijão de corda.md", "# Feijão\n\nSow in May, by the wall.\n"
	const second, third = "# Feijão\n\nSow in June, by the wall.\n", "# Feijão\n\nDo not sow.\n"
	laptop := plainBrain(t, map[string]string{name: first, "Horta/Feijão preto.md": "Black.\n", "Other.md": "Old.\n"})
	typeIn(laptop, name, second)
	for name, text := range map[string]string{name: third, "Other.md": "New.\n"} {
		laptop.Locked(func() {
			laptop.Save(name, text)
			laptop.Commit("Tidy")
		})
	}
	page := openPage(t, laptop)
	page.awaitCount(".row", 3)
	page.press("n")
	page.choose("note", "") // the driver types a key even if the page took it
	page.press("feijao")
	page.awaitCount("#names li", 2)
	page.press(" de")
	page.awaitCount("#names li", 1)
	page.press(kb.Enter)
	page.awaitCount(".row .read", 2)

	eval[bool](page, `(document.activeElement.blur(), true)`)
	page.press("jj" + kb.Enter)
	page.awaitCount(".row mark", 2)
	if got := page.texts(".row mark"); !slices.Equal(got, []string{"May", "June"}) {
		t.Errorf("the marked words are %q", got)
	}
	page.press("r")
	page.await("#dialog .whole-text", "Sow in June, by the wall.")
	page.press(kb.Tab + kb.Enter)
	page.await("#dialog del", "Do not sow.")
	if laptop.Read(name) != third {
		t.Fatal("the preview changed the note")
	}
	page.press(kb.Tab + kb.Enter)
	laptop.AwaitText(name, second)
	page.await(".row", "Restored Feijão de corda")

	page.click("#originals .read")
	page.await("#dialog .whole-text", "Sow in May")
	page.click("#confirm")
	page.await("#dialog ins", "Sow in May")
	page.click("#confirm")
	laptop.AwaitText(name, first)
	if laptop.Read("Other.md") != "New.\n" {
		t.Error("restoring one note changed another")
	}
}

func TestTheNotesTextIsSearched(t *testing.T) {
	laptop := plainBrain(t, map[string]string{"Old.md": "The açaí came first.\n"})
	commit := func(notes map[string]string) (head string) {
		laptop.Locked(func() {
			for name, text := range notes {
				laptop.Save(name, text)
			}
			head = laptop.Commit("Write")
		})
		return head
	}
	came := commit(map[string]string{"Market.md": "Buy Açaí.\n", "Bills.md": "Water.\n"})
	commit(map[string]string{"Bills.md": "Gas.\n"})
	went := commit(map[string]string{"Market.md": "Buy bread.\n"})
	page := openPage(t, laptop)
	page.awaitCount(".row", 3)
	page.click(`[name="search"]`)
	page.press("ACAI")
	page.awaitCount(".row", 2)
	page.await("#originals", "Old.md")
	page.click(row(went) + " summary")
	page.await(row(went)+" del mark", "Açaí")
	page.click(row(came) + " summary")
	page.await(row(came)+" ins", "Buy Açaí.")
	page.awaitCount(row(came)+" .file", 1)
	page.choose("search", "nothing like it")
	page.await("#empty", "Nothing matches.")
	page.awaitCount("#original", 0)
}

func TestTypingIsOneRowAndADeletedNoteComesBack(t *testing.T) {
	laptop := plainBrain(t, map[string]string{"Diary.md": "Monday.\n", "Plan.md": "Keep me.\n"})
	typeIn(laptop, "Diary.md", "Monday. It\n", "Monday. It rained\n")
	page := openPage(t, laptop)
	page.await(".row .title", "Diary")
	page.await(".row", "2 saves")
	page.click(".row summary")
	page.await(".row ins mark", "It rained")
	typeIn(laptop, "Diary.md", "Monday. It rained all day.\n")
	page.await(".row ins mark", "It rained all day")
	page.awaitCount(".row", 1)
	page.click("#every-save")
	page.awaitCount(".row", 3)
	page.click("#every-save")
	page.awaitCount(".row", 1)
	page.click(".row .act")
	page.click("#confirm")
	laptop.AwaitText("Diary.md", "Monday.\n")

	if err := os.Remove(laptop.Path("Plan.md")); err != nil {
		t.Fatal(err)
	}
	laptop.Person("sync").OK()
	page.await(".row", "Deleted Plan")
	page.click("#deleted .read")
	page.await("#dialog .whole-text", "Keep me.")
	page.click("#confirm")
	page.await("#dialog ins", "Keep me.")
	page.click("#confirm")
	laptop.AwaitText("Plan.md", "Keep me.\n")
	page.awaitCount("#deleted", 0)

	typeIn(laptop, "Diary.md", "Lost.\n")
	eval[bool](page, `Boolean(document.forms.moment.at.value = %s)`, time.Now().AddDate(0, 0, -2).Format("2006-01-02T15:04"))
	page.click("#moment button")
	page.await("#dialog del", "Lost.")
	page.click("#confirm")
	laptop.AwaitText("Diary.md", "Monday.\n")
}
