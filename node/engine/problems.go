package engine

import (
	"cmp"
	"maps"
	"slices"

	"cabecao-node/internal/problem"
)

func (e *Engine) raise(p problem.Problem) {
	_, known := e.problems[p.Code]
	if e.problems[p.Code] = p; !known {
		e.tell(Event{Kind: EventProblem, Machine: e.Machine, Problem: &p})
	}
}

func (e *Engine) clear(codes ...problem.Code) {
	for _, code := range codes {
		if p, known := e.problems[code]; known {
			delete(e.problems, code)
			e.tell(Event{Kind: EventCleared, Machine: e.Machine, Problem: &p})
		}
	}
}

func (e *Engine) set(on bool, code problem.Code, detail string, paths ...string) {
	if on {
		e.raise(problem.New(code, detail, paths...))
	} else {
		e.clear(code)
	}
}

// Report raises a problem that was found outside the engine or, with no error, clears it.
func (e *Engine) Report(code problem.Code, err error) {
	if err == nil {
		e.clear(code)
	} else {
		e.raise(problem.New(code, err.Error()))
	}
}

func (e *Engine) has(codes ...problem.Code) bool {
	return slices.ContainsFunc(codes, func(code problem.Code) bool { _, known := e.problems[code]; return known })
}

func (e *Engine) allProblems() []problem.Problem {
	problems := slices.AppendSeq([]problem.Problem{}, maps.Values(e.problems))
	slices.SortFunc(problems, func(a, b problem.Problem) int { return cmp.Compare(a.Code, b.Code) })
	return problems
}

// briefProblems is the problems as peers are told them, small enough for any event.
func (e *Engine) briefProblems() []problem.Problem {
	problems := e.allProblems()
	for i, p := range problems {
		problems[i].Message, problems[i].Paths = p.Message[:min(len(p.Message), 2000)], p.Paths[:min(len(p.Paths), 3)]
	}
	return problems
}
