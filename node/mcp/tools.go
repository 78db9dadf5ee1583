package mcp

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/oklog/ulid/v2"

	"cabecao-node/internal/refusal"
	"cabecao-node/node"
	"cabecao-node/node/api"
	"cabecao-node/undo"
)

// done is what every change adds to its result.
type done struct {
	Status   string `json:"status"`
	NextStep string `json:"next_step"`
}

// report words where a change has arrived, and which call takes it back.
func report(out api.Outcome, back string) done {
	if out.Op == nil {
		return done{"unchanged", "There was nothing to change."}
	}
	var has, lacks []string
	for _, machine := range out.Delivery {
		if machine.Applied {
			has = append(has, machine.Machine)
		} else {
			lacks = append(lacks, machine.Machine)
		}
	}
	next := "Tell the person that it is done on this machine"
	if len(has) > 0 {
		next += " and on " + strings.Join(has, ", ")
	}
	if len(lacks) > 0 {
		next += ", and has not yet reached " + strings.Join(lacks, ", ") + " (do not repeat it)"
	}
	if len(out.Warnings) > 0 {
		next += ", and pass on the warnings"
	}
	return done{"done", next + ". " + back}
}

func byOp(out api.Outcome, what string) string {
	if out.Op == nil {
		return ""
	}
	return fmt.Sprintf("To %s, call undo with op %s.", what, *out.Op)
}

const undoDescription = `Take back one operation, or all of a session's, on every machine. It adds a commit, so nothing is lost, ` +
	`and undoing an undo redoes. Give op or session, with the full id from history. With neither, it takes the newest operation ` +
	`that any agent made on this machine, which may not be yours and may be an undo: never call it twice to go further back. ` +
	`Undoing the person's work, or using a prefix of an id, first returns status "confirmation_required". ` +
	`If later changes are in the way, it fails with the code conflict and names them; anyway then returns a preview to confirm. ` +
	`The result's delivery says which other machines already have the undo.`

type undoInput struct {
	Op      *string `json:"op,omitempty" jsonschema:"the full id of the operation to undo"`
	Session *string `json:"session,omitempty" jsonschema:"the full id of a session or consolidation: undoes all its operations that still stand"`
	Anyway  bool    `json:"anyway,omitempty" jsonschema:"after a conflict error: put back what clashes with later changes too"`
	Token   string  `json:"confirm_token,omitempty" jsonschema:"from a confirmation_required result; send it only after the person has agreed"`
}

func undoTool(ctx context.Context, brain node.Brain, caller undo.Caller, in undoInput) (any, error) {
	choice := undo.Choice{Op: *cmp.Or(in.Op, new("")), Session: *cmp.Or(in.Session, new(""))}
	// An id that came out empty must not turn into "the newest".
	if choice == (undo.Choice{}) && (in.Op != nil || in.Session != nil) {
		return nil, refusal.New(refusal.InvalidArgument, "the id is empty").Try("Take one from history, or leave out both op and session.")
	}
	caller.Token, choice.Anyway = in.Token, in.Anyway
	out, err := api.Undo.Call(ctx, brain, api.UndoRequest{Choice: choice, Caller: caller})
	return struct {
		api.Outcome
		done
	}{out, report(out, byOp(out, "redo"))}, err
}

const forgetDescription = `Move a note to memory/_archive on every machine, when the person wants it forgotten or it is no longer true. ` +
	`For something that you have just written by mistake, use undo. It always takes two calls: the first changes nothing and returns ` +
	`a summary for the person and a confirm_token. The text stays in the archive and in git's history, so this does not erase a secret.`

type forgetInput struct {
	ID     string `json:"id" jsonschema:"the ULID in the note's id field, or its path from the brain's root, such as memory/facts/Old address.md"`
	Reason string `json:"reason" jsonschema:"why, in at most 500 characters; it is kept in the archived note"`
	Token  string `json:"confirm_token,omitempty" jsonschema:"from the first call; send it only after the person has agreed"`
}

func forgetTool(ctx context.Context, brain node.Brain, caller undo.Caller, in forgetInput) (_ any, err error) {
	if _, notID := ulid.ParseStrict(in.ID); notID != nil {
		// The agent does not know which folder this process was started in.
		if in.ID != "" && !filepath.IsAbs(in.ID) {
			in.ID = filepath.Join(brain.Root, in.ID)
		}
		if in.ID, err = brain.Path(in.ID); err != nil {
			return nil, err
		}
	}
	caller.Token = in.Token
	out, err := api.Forget.Call(ctx, brain, api.ForgetRequest{Note: in.ID, Reason: in.Reason, Caller: caller})
	return struct {
		api.Forgotten
		done
	}{out, report(out.Outcome, byOp(out.Outcome, "bring it back"))}, err
}

const consolidateDescription = `Bracket a tidying of many notes, so that it becomes one change with a point to go back to. ` +
	`It edits no note itself. Call it with action "start" before the first write, make each write with the consolidation_id as its ` +
	`session, then call it with action "finish". The writes stay on this machine until then, or until none has come for some minutes. ` +
	`To abandon it, call undo with the consolidation_id as session. Only one machine can consolidate at a time.`

type consolidateInput struct {
	Action string `json:"action" jsonschema:"start or finish"`
	ID     string `json:"consolidation_id,omitempty" jsonschema:"for finish: the id that start returned"`
	Title  string `json:"title,omitempty" jsonschema:"for finish: what the consolidation did, on one line"`
}

func consolidateTool(ctx context.Context, brain node.Brain, caller undo.Caller, in consolidateInput) (any, error) {
	switch {
	case in.Action == "start":
		point, err := api.StartConsolidation.Call(ctx, brain, caller)
		return struct {
			ID    string     `json:"consolidation_id"`
			Point undo.Point `json:"restore_point"`
			done
		}{point.ID, point, done{"started", "Make each write in the session " + point.ID + ": after saving a file, run `cabecao-node record PATH --session " +
			point.ID + "`. Then call consolidate with action finish and this consolidation_id."}}, err
	case in.Action != "finish":
		return nil, refusal.New(refusal.InvalidArgument, "%.40q is not an action", in.Action).Try("Use start or finish.")
	case in.ID == "":
		return nil, refusal.New(refusal.InvalidArgument, "finish needs a consolidation_id").Try("Give the one that start returned.")
	}
	out, err := api.FinishConsolidation.Call(ctx, brain, api.FinishRequest{ID: in.ID, Title: in.Title, Caller: caller})
	return struct {
		ID string `json:"consolidation_id"`
		api.Finished
		done
	}{out.Point.ID, out, report(out.Outcome, "To take it all back, call undo with session "+out.Point.ID+".")}, err
}

const historyDescription = `List the brain's operations from all machines, newest first: id (op), changes, client, machine, session, ` +
	`whether each is undone, and where it has arrived (delivery, on_remote). Use it to find the id for undo, or to check that ` +
	`another machine has a change. Edits (what was typed by hand, or saved with no hook) are listed only with edits, note or text, ` +
	`as entries with a kind.`

type historyInput struct {
	Session string `json:"session,omitempty" jsonschema:"list only this session's operations"`
	Limit   int    `json:"limit,omitempty" jsonschema:"how many to list: 20 if left out, at most 200"`
	Edits   bool   `json:"edits,omitempty" jsonschema:"list edits too"`
	Note    string `json:"note,omitempty" jsonschema:"list the operations and edits of this note: its path from the brain's root, name or id"`
	Text    string `json:"text,omitempty" jsonschema:"list the operations and edits that added or removed this text"`
}

func historyTool(ctx context.Context, brain node.Brain, _ undo.Caller, in historyInput) (any, error) {
	limit := cmp.Or(in.Limit, api.DefaultLimit)
	if !in.Edits && in.Note == "" && in.Text == "" {
		return api.List.Call(ctx, brain, api.ListRequest{Session: in.Session, Limit: limit})
	}
	if in.Session != "" {
		return nil, refusal.New(refusal.InvalidArgument, "edits belong to no session").Try("Give session alone, or leave it out.")
	}
	request := api.TimelineRequest{Note: in.Note}
	request.Limit, request.Text = limit, in.Text
	return api.Timeline.Call(ctx, brain, request)
}

const statusDescription = `Say whether this machine, the person's others (peers) and the git remote agree. state is synced, syncing, ` +
	`held (a consolidation is open), paused, blocked (see problems) or stopped (no node runs, so changes stay here). ` +
	`Tell the person the headline: a machine can be synced and still have commits that no other has. A machine that is ` +
	`offline is normal, and catches up by itself. Each problem has a message and a fix: pass them on, since only the person may ` +
	`accept or reject one.`

func statusTool(ctx context.Context, brain node.Brain, _ undo.Caller, in api.None) (any, error) {
	return api.Status.Call(ctx, brain, in)
}
