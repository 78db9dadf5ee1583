package web

import (
	"context"
	"encoding/json"
	"reflect"
	"sync"
	"time"

	"cabecao-node/internal/problem"
	"cabecao-node/internal/refusal"
	"cabecao-node/internal/wait"
	"cabecao-node/node"
	"cabecao-node/node/api"
	"cabecao-node/node/engine"
	"cabecao-node/undo"
)

// Page is the way into the page: a link to show the person and another for their browser, each good once.
type Page struct {
	Link        string `json:"link"`
	BrowserLink string `json:"browser_link"`
}

// servers holds the page of each running node that was asked for one.
var servers sync.Map

// nodePage has a running node serve the page, from now until it stops.
var nodePage = api.Define("page", node.Reads, func(n *node.Node, _ context.Context, caller undo.Caller) (Page, error) {
	if err := caller.OnlyPerson("open the page"); err != nil || !n.Running() {
		return Page{}, err
	}
	var page Page
	err := n.Do(func(*engine.Engine) error { // on the loop, so that two callers share one server
		if known, serving := servers.Load(n); serving {
			page = links(known.(*server))
			return nil
		}
		started, err := listen(n.Brain)
		if err != nil {
			return err
		}
		servers.Store(n, started)
		n.Go(func(ctx context.Context) {
			started.serve(ctx)
			servers.Delete(n)
		})
		page = links(started)
		return nil
	})
	return page, err
})

func links(s *server) Page { return Page{s.link(), s.link()} }

// Open gives the person the way into the page. If no node is running to serve it, serve is not nil,
// and does that until ctx ends.
func Open(ctx context.Context, b node.Brain, caller undo.Caller) (page Page, serve func(), err error) {
	if page, err = nodePage.Call(ctx, b, caller); err != nil || page != (Page{}) {
		return page, nil, err
	}
	server, err := listen(b)
	if err != nil {
		return page, nil, err
	}
	return links(server), func() { server.serve(ctx) }, nil
}

// call answers one request of the page.
type call func(context.Context, node.Brain, json.RawMessage) (any, error)

// calls is all that the page can do. Each works whether or not a node runs.
var calls = map[string]call{
	"timeline":  offer(api.Timeline, nil),
	"diff":      offer(api.Diff, nil),
	"version":   offer(api.Version, nil),
	"deleted":   offer(api.Deleted, nil),
	"names":     offer(api.NoteNames, nil),
	"points":    offer(api.RestorePoints, nil),
	"conflicts": offer(api.Conflicts, nil),
	"preview":   offer(api.Preview, func(in *api.PreviewRequest) *undo.Caller { return &in.Caller }),
	"undo":      offer(api.Undo, func(in *api.UndoRequest) *undo.Caller { return &in.Caller }),
	"restore":   offer(api.Restore, func(in *api.RestoreRequest) *undo.Caller { return &in.Caller }),
	"answer":    offer(api.Answer, func(in *api.AnswerRequest) *undo.Caller { return &in.Caller }),
	"resolve":   offer(api.Resolve, func(in *api.ResolveRequest) *undo.Caller { return &in.Caller }),
}

// offer makes a method a call of the page. Its caller is the person, who can skip no question.
func offer[In, Out any](m api.Method[In, Out], callerOf func(*In) *undo.Caller) call {
	return func(ctx context.Context, b node.Brain, raw json.RawMessage) (any, error) {
		var in In
		if err := json.Unmarshal(raw, &in); err != nil {
			return nil, unreadable(err)
		}
		if callerOf != nil {
			caller := callerOf(&in)
			*caller = undo.Caller{Client: undo.Person.Client, Token: caller.Token}
		}
		return m.Call(ctx, b, in)
	}
}

// pageState is what the page is told whenever it changes.
type pageState struct {
	Status api.Report `json:"status"`
	// Answers says what Accept and Reject do for each of this machine's problems.
	Answers map[problem.Code]problemAnswers `json:"answers"`
	Error   *refusal.Error                  `json:"error,omitempty"`
}

type problemAnswers struct {
	Accept string `json:"accept"`
	Reject string `json:"reject"`
}

const (
	// soonestLook spaces the looks during a burst of events.
	soonestLook = 40 * time.Millisecond
	latestLook  = 2 * time.Second
)

// watchState looks after each event and then less and less often, since not every change has an event:
// a peer catching up has none, and a stopped node has none at all.
func watchState(ctx context.Context, b node.Brain, send func(any) error) {
	var listening sync.WaitGroup
	defer listening.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	happened := wait.NewSignal()
	listening.Go(func() {
		for ctx.Err() == nil {
			// It fails while no node runs, which the state shows.
			_ = b.Events(ctx, func(engine.Event) { happened.Raise() })
			wait.Sleep(ctx, latestLook)
		}
	})
	var last pageState
	for gap := soonestLook; ; gap = min(2*gap, latestLook) {
		state := stateOf(ctx, b)
		if !reflect.DeepEqual(state, last) && send(state) != nil || !wait.Sleep(ctx, soonestLook) {
			return
		}
		last = state
		select {
		case <-happened:
			gap = soonestLook
		case <-time.After(gap):
		case <-ctx.Done():
			return
		}
	}
}

func stateOf(ctx context.Context, b node.Brain) pageState {
	report, err := api.Status.Call(ctx, b, api.None{})
	if err != nil {
		return pageState{Error: refusal.From(err)}
	}
	state := pageState{Status: report, Answers: map[problem.Code]problemAnswers{}}
	for _, p := range report.Problems {
		state.Answers[p.Code] = problemAnswers{problem.Declared[p.Code].Accept, problem.Declared[p.Code].Reject}
	}
	return state
}
