//go:build unix

package e2e

import (
	"strings"
	"testing"

	"cabecao-node/internal/testbed"
)

func awaitHeadline(m *testbed.Machine, want string) {
	m.World.T.Helper()
	m.World.Until(m.Name+" says "+want, func() bool {
		result, _ := m.Run(testbed.Call{Args: []string{"status"}})
		return strings.HasPrefix(result.OK().Stdout, m.Name+": "+want+" (")
	})
}

func TestStatusSaysSyncedOnlyWhenAllIsWell(t *testing.T) {
	w := newWorld(t)
	laptop, desktop := w.Pair()
	awaitHeadline(laptop, "synced")
	desktop.Person("pause").OK()
	equal(t, "the state right after pause", desktop.Status().State, "paused")
	awaitHeadline(laptop, "desktop is stuck")
	desktop.Person("resume").OK()

	w.Apart()
	w.Until("the desktop is gone", func() bool { return laptop.Status().Online() == 0 })
	laptop.Write(note, wrong)
	awaitHeadline(laptop, "1 commit only here")
	w.Settle()
	awaitHeadline(laptop, "synced")
}

func TestAStoppedNodeShowsWhatIsHeldAndTakesAnAnswerForOnePath(t *testing.T) {
	laptop := newWorld(t).Machine("laptop")
	laptop.Save("wiki/Aula.md", "key: AKIA"+"Q7R2M9XK4T6B3W8Z\n")
	laptop.Save("wiki/Real.md", "key: AKIA"+"Z8W3B6T4KX9M2R7Q\n")
	equal(t, "what is held", strings.Join(laptop.AwaitProblem("secret").Paths, " "), "wiki/Aula.md wiki/Real.md")
	laptop.Person("accept", "secret", "wiki/Aula.md", "--yes").OK()
	equal(t, "what is still held", strings.Join(laptop.AwaitProblem("secret").Paths, " "), "wiki/Real.md")
	equal(t, "what is committed", laptop.Git("ls-files", "wiki/Aula.md", "wiki/Real.md"), "wiki/Aula.md")
}
