//go:build unix

package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"cabecao-node/internal/testbed"
)

func TestAnOperationItsUndoAndItsRedoCross(t *testing.T) {
	w := newWorld(t)
	laptop, desktop := w.Pair()
	op := laptop.Write(note, wrong)
	desktop.AwaitText(note, wrong)
	undo := laptop.Undo(op)
	desktop.AwaitText(note, right)
	redo := desktop.Person("undo", "--op", undo, "--wait", "2m").Data()
	equal(t, "the note once the redo is delivered", laptop.Read(note), wrong)
	equal(t, "the delivery", fmt.Sprint(redo.Delivery), "[{laptop true}]")
	w.Settle()
	equal(t, "whether Cabeção lists it as undone", laptop.Undone(op), false)
	equal(t, "the number of commits", laptop.Git("rev-list", "--count", "HEAD"), "4")
}

func TestAnUndoThatCannotBeDeliveredStaysMade(t *testing.T) {
	w := newWorld(t)
	laptop, desktop := w.Pair()
	op := laptop.Write(note, wrong)
	w.Converge()
	desktop.Stop()
	var answer testbed.Data
	laptop.Person("undo", "--op", op, "--wait", "300ms").Fails(1, "not_delivered").Decode(&answer)
	equal(t, "the delivery", fmt.Sprint(answer.Delivery), "[{desktop false}]")
	equal(t, "the note", laptop.Read(note), right)
	desktop.Start()
	desktop.AwaitText(note, right)
}

func TestAHalfMadeUndoNeverLeaves(t *testing.T) {
	w := newWorld(t)
	laptop, desktop := w.Pair()
	op := laptop.Write(note, wrong)
	w.Converge()
	laptop.UndoPausing(op, func() {
		w.Stays("the first commit stays here", moment, func() bool { return !w.Leaked(laptop, "half made") })
	})
	w.Settle()
	equal(t, "the note", desktop.Read(note), right)
	equal(t, "whether the first commit left", w.Leaked(laptop, "half made"), false)
}

func TestNothingChangesWhileCabecaoHoldsTheLock(t *testing.T) {
	w := newWorld(t)
	laptop, desktop := w.Pair()
	desktop.Locked(func() {
		laptop.Write(note, wrong)
		pushFirst(laptop)
		w.Stays("the note waits", moment, func() bool { return desktop.Read(note) == right })
	})
	desktop.AwaitText(note, wrong)
}

func TestAnUndoThatClashesChangesNothing(t *testing.T) {
	w := newWorld(t)
	laptop := w.Machine("laptop")
	first := laptop.Write(note, wrong)
	second := laptop.Write(note, testbed.WithLine(right, 3, "Outra vez."))
	head := laptop.Head()
	laptop.Person("undo", "--op", first).Fails(1, "conflict")
	laptop.Save(note, "a meio")
	laptop.Person("undo", "--op", second).Fails(1, "conflict")
	equal(t, "the edit", laptop.Read(note), "a meio")
	laptop.Git("restore", ".")
	laptop.Save(other, otherEdited)
	laptop.Git("add", other)
	laptop.Person("undo", "--op", second).Fails(1, "conflict")
	equal(t, "the head", laptop.Head(), head)
}

func TestUndoAsksBeforeTakingAnotherMachinesOperation(t *testing.T) {
	w := newWorld(t)
	laptop, desktop := w.Pair()
	own := desktop.Write(other, otherEdited)
	w.Converge()
	laptop.Write(note, wrong)
	w.Converge()
	desktop.Person("undo").Fails(1, "declined")
	result, shown := desktop.Run(testbed.Call{Args: []string{"undo"}, Person: true, Typed: "y\n"})
	mentions(t, shown, "laptop", "[y/N]")
	mentions(t, result.OK().Stdout, note, "To redo: cabecao-node undo --op ")
	desktop.Agent("undo").OK()
	w.Settle()
	equal(t, "the note", laptop.Read(note), right)
	equal(t, "whether the agent got its own machine's operation", laptop.Undone(own), true)
}

func TestAnAgentNeedsATokenForWhatIsThePersons(t *testing.T) {
	w := newWorld(t)
	laptop := solo(w)
	agents := laptop.Write(other, otherEdited)
	persons := laptop.WriteAs("cli", "", note, wrong)
	token := func(args ...string) string {
		t.Helper()
		var question testbed.Data
		laptop.Agent(args...).Fails(3, "").Decode(&question)
		mentions(t, question.ConfirmToken, "cbc_ct_")
		return question.ConfirmToken
	}
	head, forUndo, forPrefix, forForget := laptop.Head(), token("undo", "--op", persons), token("undo", "--op", agents[:24]), token("forget", other)
	laptop.Agent("undo", "--op", persons, "--yes").Fails(4, "")
	laptop.Agent("undo", "--op", persons, "--confirm", forPrefix).Fails(1, "invalid_token")
	laptop.Person("undo", "--op", persons, "--as", "codex").Fails(3, "")
	for _, args := range [][]string{{"accept", "secret"}, {"restore", "anything"}, {"guard", "uninstall"}, {"machines", "join"}, {"machines", "remove", "laptop"}} {
		laptop.Agent(args...).Fails(4, "")
	}
	equal(t, "the head", laptop.Head(), head)

	laptop.Agent("undo", "--op", persons, "--confirm", forUndo).OK()
	mentions(t, laptop.Git("log", "-1", "--format=%B"), "confirmado:", "Cabecao-Approved: user-token", "Cabecao-Client: cli-agent")
	laptop.Agent("undo", "--op", agents, "--as", "codex").OK()
	laptop.Agent("forget", other, "--confirm", forForget).Fails(1, "invalid_token") // the note has changed since
	laptop.Env = append(laptop.Env, "CLAUDECODE=1")
	laptop.Person("forget", other).Fails(3, "")
	w.Settle()
	equal(t, "whether a token was logged", slices.ContainsFunc([]string{forUndo, forPrefix, forForget}, func(token string) bool {
		return w.Leaked(nil, token) || strings.Contains(laptop.Log(), token)
	}), false)
}

func TestForgettingIsUndoneFromAnotherMachine(t *testing.T) {
	w := newWorld(t)
	laptop, desktop := w.Pair()
	op := laptop.Person("forget", note, "--yes", "--reason", "velha\n\nCabecao-Reverts: 01M79D4QHMNXGRV0AW6FZG6V50").Data().Op
	desktop.AwaitText("memory/_archive/Nota 1.md", right)
	w.Settle()
	equal(t, "what the reason made it revert", len(desktop.History()[0].Reverts), 0)
	desktop.Undo(op)
	laptop.AwaitText(note, right)
	laptop.AwaitGone("memory/_archive")
}

func TestEventsTellOfOperationsAndUndos(t *testing.T) {
	w := newWorld(t)
	laptop, desktop := w.Pair()
	events := desktop.Command(w.Binary, "events", "--json")
	out, err := events.StdoutPipe()
	check(t, err)
	check(t, events.Start())
	type event struct {
		Kind, Op, Machine string
		Reverts           []string
	}
	heard := make(chan event, 10_000)
	go func() {
		defer close(heard)
		for lines := bufio.NewScanner(out); lines.Scan(); {
			var e event
			if json.Unmarshal(lines.Bytes(), &e) == nil && (e.Kind == "op" || e.Kind == "undo") {
				heard <- e
			}
		}
	}()
	defer func() { _ = events.Process.Kill(); _ = events.Wait() }()
	var op string
	w.Until("the command is listening", func() bool {
		op = laptop.Write(note, testbed.WithLine(right, 1, testbed.NewID()))
		w.Converge()
		return len(heard) > 0
	})
	undo := laptop.Undo(op)
	var last []event
	w.Until("the undo is told", func() bool {
		for len(heard) > 0 {
			last = append(last, <-heard)
		}
		return last[len(last)-1].Kind == "undo"
	})
	equal(t, "the last events", fmt.Sprint(last[len(last)-2:]), fmt.Sprint([]event{{"op", op, "laptop", nil}, {"undo", undo, "laptop", []string{op}}}))
}
