package api

import (
	"context"
	"time"

	"cabecao-node/internal/problem"
	"cabecao-node/node"
	"cabecao-node/node/engine"
	"cabecao-node/undo"
)

// Synced is the answer of Sync. Status is ok, offline or blocked.
type Synced struct {
	Status   string            `json:"status"`
	Problems []problem.Problem `json:"problems"`
	Reached  []string          `json:"reached"`
	Paused   bool              `json:"paused"`
}

const (
	// syncWait bounds an exchange that keeps making no end.
	syncWait = 30 * time.Minute
	// dialWait is how long a node that has just started gives its peers to answer.
	dialWait = time.Second
)

// exchange commits the edits, ends any hold, and waits until there is nothing more to give or take.
func exchange(n *node.Node, ctx context.Context, most time.Duration) error {
	if err := n.Change(ctx, (*engine.Engine).Flush); err != nil {
		return err
	}
	if !n.Running() && n.Key() != "" {
		n.Until(ctx, dialWait, func(e *engine.Engine) bool { return len(offline(e)) == 0 })
	}
	n.Until(ctx, most, func(e *engine.Engine) bool { return e.Exchanged() && n.RosterSyncs() > 0 })
	return ctx.Err()
}

// Sync does one round with everyone who can be reached.
var Sync = Define("sync", node.Exchanges, func(n *node.Node, ctx context.Context, _ None) (out Synced, err error) {
	if err := exchange(n, ctx, syncWait); err != nil {
		return out, err
	}
	err = n.Do(func(e *engine.Engine) error {
		s := e.Status()
		out = Synced{Status: "ok", Problems: s.Problems, Paused: s.Paused, Reached: []string{}}
		for _, peer := range s.Peers {
			if peer.Online && peer.Behind == 0 {
				out.Reached = append(out.Reached, peer.Machine)
			}
		}
		if s.Remote.Reachable {
			out.Reached = append(out.Reached, "the remote")
		}
		if s.Paused || len(s.Problems) > 0 {
			out.Status = "blocked"
		} else if len(out.Reached) == 0 {
			out.Status = "offline"
		}
		return nil
	})
	return out, err
})

// AnswerRequest accepts or rejects a problem, for some of its paths or, with none, for all.
type AnswerRequest struct {
	Code   problem.Code `json:"code"`
	Accept bool         `json:"accept"`
	Paths  []string     `json:"paths"`
	Caller undo.Caller  `json:"caller"`
}

// Answered is the answer of Answer.
type Answered struct {
	Code problem.Code `json:"code"`
	Done string       `json:"done"`
}

// Answer settles a problem that is a question.
var Answer = Define("answer", node.Writes, answer)

func answer(n *node.Node, ctx context.Context, in AnswerRequest) (out Answered, err error) {
	out.Code = in.Code
	err = n.Change(ctx, func(e *engine.Engine) (err error) {
		out.Done, err = e.Answer(in.Caller, in.Code, in.Accept, in.Paths...)
		return err
	})
	if err == nil {
		err = n.Change(ctx, (*engine.Engine).CommitAccepted)
	}
	return out, err
}

// PauseRequest pauses or resumes.
type PauseRequest struct {
	Paused bool        `json:"paused"`
	Caller undo.Caller `json:"caller"`
}

// Pausing is the answer of Pause.
type Pausing struct {
	Paused bool `json:"paused"`
}

// Pause stops or resumes everything that goes in or out. An agent needs the person's agreement for either.
var Pause = Define("pause", node.Writes, func(n *node.Node, _ context.Context, in PauseRequest) (Pausing, error) {
	return Pausing{in.Paused}, n.Do(func(e *engine.Engine) error {
		if !in.Caller.IsPerson() && in.Paused != e.Saved.Paused {
			what := "Resume syncing this brain: what was written while paused goes to the other machines."
			if in.Paused {
				what = "Pause syncing this brain: no write or undo goes in or out until it is resumed."
			}
			if err := e.Approve(in.Caller, undo.Question{Summary: what, Binding: what}); err != nil {
				return err
			}
		}
		return e.SetPaused(in.Paused)
	})
})
