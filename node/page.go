package node

import (
	"context"
	"encoding/json"
	"os"
	"reflect"
	"sync"
	"time"

	"cabecao-node/internal/problem"
	"cabecao-node/internal/refusal"
	"cabecao-node/internal/web"
	"cabecao-node/node/engine"
	"cabecao-node/undo"
)

// Page is the way into the page: a link to show the person and another for their browser, each good once.
type Page struct {
	Link        string `json:"link"`
	BrowserLink string `json:"browser_link"`
}

// nodePage has a running node serve the page, from now until it stops.
var nodePage = method("page", always[undo.Caller](reads), func(n *Node, _ context.Context, caller undo.Caller) (page Page, err error) {
	if err := caller.OnlyPerson("open the page"); err != nil || !n.running {
		return page, err
	}
	err = n.do(func(*engine.Engine) (err error) {
		if n.page == nil {
			if n.page, err = web.Listen(pageBackend(n.Brain)); err != nil {
				return err
			}
			n.workers.Go(func() { n.page.Serve(n.ctx) })
		}
		page = links(n.page)
		return nil
	})
	return page, err
})

func links(server *web.Server) Page { return Page{server.Link(), server.Link()} }

// OpenPage gives the person the way into the page. If no node is running to serve it, serve is not nil,
// and does that until ctx ends.
func OpenPage(ctx context.Context, b Brain, caller undo.Caller) (page Page, serve func(), err error) {
	if page, err = nodePage.Call(ctx, b, caller); err != nil || page != (Page{}) {
		return page, nil, err
	}
	server, err := web.Listen(pageBackend(b))
	if err != nil {
		return page, nil, err
	}
	return links(server), func() { server.Serve(ctx) }, nil
}

// Browse opens the page in the person's browser.
func (b Brain) Browse(page Page) error {
	if err := os.MkdirAll(b.State, 0o700); err != nil {
		return err
	}
	return web.Browse(page.BrowserLink, b.file("open.html"))
}

// pageBackend is all that the page can do. It goes through Call, so it works whether or not a node runs.
func pageBackend(b Brain) web.Backend {
	return web.Backend{Watch: b.watchState, Calls: map[string]web.Call{
		"timeline":  offer(b, Timeline, nil),
		"diff":      offer(b, Diff, nil),
		"points":    offer(b, RestorePoints, nil),
		"conflicts": offer(b, Conflicts, nil),
		"preview":   offer(b, Preview, func(in *PreviewRequest) *undo.Caller { return &in.Caller }),
		"undo":      offer(b, Undo, func(in *UndoRequest) *undo.Caller { return &in.Caller }),
		"restore":   offer(b, Restore, func(in *RestoreRequest) *undo.Caller { return &in.Caller }),
		"answer":    offer(b, Answer, func(in *AnswerRequest) *undo.Caller { return &in.Caller }),
		"resolve":   offer(b, Resolve, func(in *ResolveRequest) *undo.Caller { return &in.Caller }),
	}}
}

// offer makes a method a call of the page. Its caller is the person, who can skip no question.
func offer[In, Out any](b Brain, m Method[In, Out], callerOf func(*In) *undo.Caller) web.Call {
	return func(ctx context.Context, raw json.RawMessage) (any, error) {
		var in In
		if err := json.Unmarshal(raw, &in); err != nil {
			return nil, refusal.New(refusal.InvalidArgument, "the request cannot be read: %v", err)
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
	Status Report `json:"status"`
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
func (b Brain) watchState(ctx context.Context, send func(any) error) {
	var listening sync.WaitGroup
	defer listening.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	happened := make(chan struct{}, 1)
	listening.Go(func() {
		for ctx.Err() == nil {
			_ = Events(ctx, b, func(engine.Event) { // it fails while no node runs, which the state shows
				select {
				case happened <- struct{}{}:
				default:
				}
			})
			sleep(ctx, latestLook)
		}
	})
	var last pageState
	for wait := soonestLook; ; wait = min(2*wait, latestLook) {
		state := b.pageState(ctx)
		if !reflect.DeepEqual(state, last) && send(state) != nil || !sleep(ctx, soonestLook) {
			return
		}
		last = state
		select {
		case <-happened:
			wait = soonestLook
		case <-time.After(wait):
		case <-ctx.Done():
			return
		}
	}
}

func (b Brain) pageState(ctx context.Context) pageState {
	report, err := Status.Call(ctx, b, None{})
	if err != nil {
		return pageState{Error: refusal.From(err)}
	}
	state := pageState{Status: report, Answers: map[problem.Code]problemAnswers{}}
	for _, p := range report.Problems {
		state.Answers[p.Code] = problemAnswers{problem.Declared[p.Code].Accept, problem.Declared[p.Code].Reject}
	}
	return state
}
