// Package web is the page: its files, what it may ask of a brain, and the server that gives it to one
// person's browser, on loopback.
package web

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"embed"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"log"
	"maps"
	"net"
	"net/http"
	"path"
	"strings"
	"sync"
	"time"

	"cabecao-node/internal/patch"
	"cabecao-node/internal/refusal"
	"cabecao-node/node"
	"cabecao-node/node/api"
)

//go:embed page
var assets embed.FS

// server is the page on a port of its own.
//
// Everything but the page's own files needs its token. The token is in no address: a link holds a ticket,
// which the page trades for it once, so that a link left in a terminal or in the browser's history is worthless.
type server struct {
	brain    node.Brain
	listener net.Listener
	token    string

	mu      sync.Mutex
	tickets map[string]time.Time // when each expires
}

// TicketLife is how long a link that has not been used is good for.
const TicketLife = 10 * time.Minute

const longestRequest = 4 << 20

// listen opens a free port on 127.0.0.1, which serve closes.
func listen(b node.Brain) (*server, error) {
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("opening a port for the page: %w", err)
	}
	return &server{brain: b, listener: listener, token: rand.Text(), tickets: map[string]time.Time{}}, nil
}

func (s *server) origin() string { return "http://" + s.listener.Addr().String() }

// link returns an address that lets one browser tab in.
func (s *server) link() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	ticket, now := rand.Text(), time.Now()
	maps.DeleteFunc(s.tickets, func(_ string, expires time.Time) bool { return now.After(expires) })
	s.tickets[ticket] = now.Add(TicketLife)
	return s.origin() + "/#" + ticket
}

// serve answers until ctx ends.
func (s *server) serve(ctx context.Context) {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /", serveAsset)
	mux.HandleFunc("POST /api/enter", s.enter)
	mux.HandleFunc("POST /api/watch", s.private(s.watch))
	mux.HandleFunc("POST /api/picture", s.private(s.picture))
	mux.HandleFunc("POST /api/{name}", s.private(s.call))
	server := &http.Server{Handler: s.guard(mux), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute,
		BaseContext: func(net.Listener) context.Context { return ctx }, ErrorLog: log.New(io.Discard, "", 0)}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	_ = server.Serve(s.listener) // it retries what can be retried, so it ends only when closed
}

// policy lets the page load its own files and call its own server, and lets no string become markup.
// A picture needs the token, so the page fetches it and shows it as a blob.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; " +
	"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; " +
	"require-trusted-types-for 'script'; trusted-types 'none'"

// guard refuses other sites: those that call from their own origin, and those that point their name here.
func (s *server) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range map[string]string{"Content-Security-Policy": policy, "Cache-Control": "no-store",
			"Referrer-Policy":        "same-origin",
			"X-Content-Type-Options": "nosniff", "Cross-Origin-Resource-Policy": "same-origin",
			"Cross-Origin-Opener-Policy": "same-origin"} {
			w.Header().Set(name, value)
		}
		if origin := r.Header.Get("Origin"); "http://"+r.Host != s.origin() || origin != "" && origin != s.origin() {
			reply(w, http.StatusForbidden, nil, refusal.New(refusal.PersonOnly,
				"only the page itself may call this server"))
			return
		}
		r.Body = http.MaxBytesReader(w, r.Body, longestRequest)
		next.ServeHTTP(w, r)
	})
}

func bearer(r *http.Request) string {
	return strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
}

func notLetIn(w http.ResponseWriter) {
	reply(w, http.StatusUnauthorized, nil, refusal.New(refusal.PersonOnly, "this link has been used or has expired").
		Try("Run `cabecao-node open` for a new one."))
}

func (s *server) private(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(bearer(r)), []byte(s.token)) != 1 {
			notLetIn(w)
			return
		}
		next(w, r)
	}
}

func (s *server) enter(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	expires := s.tickets[bearer(r)]
	delete(s.tickets, bearer(r))
	s.mu.Unlock()
	if time.Now().After(expires) {
		notLetIn(w)
		return
	}
	reply(w, http.StatusOK, s.token, nil)
}

func (s *server) call(w http.ResponseWriter, r *http.Request) {
	call := calls[r.PathValue("name")]
	var in json.RawMessage
	if call == nil {
		reply(w, http.StatusNotFound, nil, refusal.New(refusal.NotFound, "the page has no such call"))
	} else if err := json.NewDecoder(r.Body).Decode(&in); err != nil {
		reply(w, http.StatusBadRequest, nil, unreadable(err))
	} else {
		out, err := call(r.Context(), s.brain, in)
		reply(w, http.StatusOK, out, err)
	}
}

// picture answers with a raster picture, under the type that its bytes have.
func (s *server) picture(w http.ResponseWriter, r *http.Request) {
	var in patch.Stored
	if err := json.NewDecoder(r.Body).Decode(&in); err != nil {
		reply(w, http.StatusBadRequest, nil, unreadable(err))
		return
	}
	picture, err := api.Picture.Call(r.Context(), s.brain, in)
	if err != nil {
		reply(w, http.StatusNotFound, nil, err)
		return
	}
	w.Header().Set("Content-Type", picture.Type)
	_, _ = w.Write(picture.Data)
}

func unreadable(err error) error {
	return refusal.New(refusal.InvalidArgument, "the request cannot be read: %v", err)
}

// watch answers with a line of JSON for each state.
func (s *server) watch(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body) // only then does the server notice the browser hanging up
	w.Header().Set("Content-Type", "application/x-ndjson")
	watchState(r.Context(), s.brain, func(state any) error {
		if err := json.NewEncoder(w).Encode(state); err != nil {
			return err
		}
		return http.NewResponseController(w).Flush()
	})
}

func reply(w http.ResponseWriter, status int, data any, err error) {
	answer := map[string]any{"data": data}
	if err != nil {
		answer = map[string]any{"error": refusal.From(err)}
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(answer)
}

func serveAsset(w http.ResponseWriter, r *http.Request) {
	name := r.URL.Path
	if name == "/" {
		name = "/index.html"
	}
	data, err := fs.ReadFile(assets, "page"+name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	// The system's own table of types can be wrong, and a browser refuses a module of the wrong type.
	types := map[string]string{".html": "text/html", ".css": "text/css", ".js": "text/javascript",
		".svg": "image/svg+xml"}
	w.Header().Set("Content-Type", types[path.Ext(name)]+"; charset=utf-8")
	_, _ = w.Write(data)
}
