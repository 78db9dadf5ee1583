// Package demo shows the product on two throw-away machines: real nodes on loopback, in a temporary
// folder, which use none of the person's settings.
package demo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"cabecao-node/internal/refusal"
	"cabecao-node/node/api"
	"cabecao-node/undo"
)

// Options say how to run the demo.
type Options struct {
	// Program is the cabecao-node that the machines run.
	Program string
	// Keep leaves the machines running, if the story reaches its end.
	Keep bool
	// Tell is called with each step once it has happened.
	Tell func(Step)
}

// Step is one thing that happened in the story.
type Step struct {
	Name    string `json:"name"`
	Machine string `json:"machine"`
	Story   string `json:"story"`
	// Command is what the person would type to do the same, and Output what git answered.
	Command string `json:"command,omitempty"`
	Output  string `json:"output,omitempty"`
	// Result is what was seen in the other machine's files, Milliseconds after the command began.
	Result       string  `json:"result,omitempty"`
	Milliseconds float64 `json:"ms,omitempty"`
}

// Report is the whole story. Folder and Machines are set if they were kept.
type Report struct {
	Steps    []Step     `json:"steps"`
	Folder   string     `json:"folder,omitempty"`
	Machines []*Machine `json:"machines,omitempty"`
}

// Run tells the story. Unless it succeeds with Keep, it leaves no process and no file behind.
func Run(ctx context.Context, o Options) (report Report, err error) {
	s, err := newStage(o)
	if err != nil {
		return report, err
	}
	defer func() {
		if err != nil && ctx.Err() != nil {
			err = refusal.New(refusal.Failed, "the demo was interrupted")
		}
		if err != nil || !o.Keep {
			err = errors.Join(err, s.strike())
		}
	}()
	if err := s.build(ctx); err != nil {
		return report, err
	}
	t := &story{laptop: s.machines[0], desktop: s.machines[1]}
	for _, scene := range []func(context.Context) (Step, error){t.write, t.undo, t.consolidate, t.reset, t.restore} {
		if err := t.rest(ctx); err != nil {
			return report, err
		}
		step, err := scene(ctx)
		if err != nil {
			return report, fmt.Errorf("the demo failed at its %s: %w", step.Name, err)
		}
		report.Steps = append(report.Steps, step)
		o.Tell(step)
	}
	if o.Keep {
		report.Folder, report.Machines = s.folder, s.machines
	}
	return report, ctx.Err()
}

const (
	wrongNote = "memory/facts/Deploy day.md"
	wrongText = "---\ntype: fact\n---\nWe deploy on Friday evenings.\n"
	// RecipeNote is the note that the consolidation spoils and the restore brings back.
	RecipeNote = "wiki/concepts/Sourdough.md"
	recipeText = "---\ntype: concept\n---\n500 g flour, 350 g water, 100 g starter, 10 g salt.\nProve overnight; bake at 240 °C.\n"
	spoiltText = "---\ntype: concept\n---\nA kind of bread.\n"
)

var agent = undo.Agent("demo-agent")

// story is the scenes, and what one leaves for the next.
type story struct {
	laptop, desktop *Machine
	point           undo.Point
}

// beat is the pause between scenes, for the eye to follow.
const beat = 300 * time.Millisecond

// rest lets the machines finish the last scene, so that none of its work is timed with the next.
func (t *story) rest(ctx context.Context) error {
	for _, m := range []*Machine{t.laptop, t.desktop} {
		if err := m.settle(ctx); err != nil {
			return err
		}
	}
	select {
	case <-ctx.Done():
	case <-time.After(beat):
	}
	return ctx.Err()
}

func (t *story) write(ctx context.Context) (Step, error) {
	step := Step{Name: "write", Machine: t.laptop.Name, Story: "An agent writes down a wrong fact: “We deploy on Friday evenings.”",
		Result: "The desktop has the note"}
	return t.desktop.sees(ctx, step, wrongNote, wrongText, func() error { return t.laptop.record(ctx, wrongNote, wrongText, "") })
}

func (t *story) undo(ctx context.Context) (Step, error) {
	step := Step{Name: "undo", Machine: t.laptop.Name, Story: "You undo it.", Command: "cabecao-node undo", Result: "The note is gone from the desktop"}
	return t.desktop.sees(ctx, step, wrongNote, "", func() error {
		_, err := api.Undo.Call(ctx, t.laptop.brain, api.UndoRequest{Caller: undo.Person})
		return err
	})
}

func (t *story) consolidate(ctx context.Context) (step Step, err error) {
	step = Step{Name: "consolidation", Machine: t.laptop.Name, Story: "A consolidation “tidies” your sourdough recipe down to “A kind of bread.”",
		Result: "The desktop has lost the recipe too"}
	if t.point, err = api.StartConsolidation.Call(ctx, t.laptop.brain, agent); err != nil {
		return step, err
	}
	if err := t.laptop.record(ctx, RecipeNote, spoiltText, t.point.ID); err != nil {
		return step, err
	}
	return t.desktop.sees(ctx, step, RecipeNote, spoiltText, func() error {
		_, err := api.FinishConsolidation.Call(ctx, t.laptop.brain, api.FinishRequest{ID: t.point.ID, Title: "Tidy the recipes", Caller: agent})
		return err
	})
}

func (t *story) reset(ctx context.Context) (Step, error) {
	step := Step{Name: "reset", Machine: t.laptop.Name, Story: "You reach for git. The guard stops you.", Command: "git reset --hard " + t.point.Tag}
	output, err := t.laptop.git(ctx, "reset", "--hard", t.point.Tag)
	if step.Output = output; err == nil || !t.laptop.holds(RecipeNote, spoiltText) {
		return step, fmt.Errorf("the guard did not refuse it; a temporary folder from which no program may run would explain that (%s)", output)
	}
	return step, ctx.Err()
}

func (t *story) restore(ctx context.Context) (Step, error) {
	step := Step{Name: "restore", Machine: t.laptop.Name, Story: "You do as it says.", Command: "cabecao-node restore " + t.point.Tag,
		Result: "The recipe is back on the desktop"}
	agreed := undo.Person
	agreed.Yes = true
	return t.desktop.sees(ctx, step, RecipeNote, recipeText, func() error {
		_, err := api.Restore.Call(ctx, t.laptop.brain, api.RestoreRequest{Point: t.point.Tag, Caller: agreed})
		return err
	})
}

// record writes a note as an agent's operation.
func (m *Machine) record(ctx context.Context, name, text, session string) error {
	if err := m.write(name, text); err != nil {
		return err
	}
	_, err := api.Record.Call(ctx, m.brain, api.RecordRequest{Paths: []string{name}, Session: session, Caller: agent})
	return err
}

// holds reports whether the file has that text or, for no text, is gone.
func (m *Machine) holds(name, text string) bool {
	data, err := os.ReadFile(filepath.Join(m.Brain, name))
	return string(data) == text && (err == nil || os.IsNotExist(err))
}

// sees times how long after the start of act this machine's file comes to hold the text.
func (m *Machine) sees(ctx context.Context, step Step, name, text string, act func() error) (Step, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	began, acted := time.Now(), make(chan error, 1)
	go func() {
		err := act()
		if acted <- err; err != nil {
			cancel(err)
		}
	}()
	err := m.await(ctx, "receive the change", 500*time.Microsecond, func() bool { return m.holds(name, text) })
	step.Milliseconds = float64(time.Since(began).Microseconds()) / 1000
	if failed := <-acted; failed != nil {
		return step, failed
	}
	return step, err
}
