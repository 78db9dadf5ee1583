// Package undo owns the changes made on request: undo, restore, forget, record and consolidation, who may
// ask for them, and the guard's verdict. It plans them in the object store; the node carries plans out.
package undo

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"cabecao-node/internal/refusal"
	"cabecao-node/oplog"
)

// Caller is who asks, and what they have agreed to.
type Caller struct {
	// Client is oplog.ClientCLI for the person, and an agent's name otherwise.
	Client string `json:"client"`
	// Yes skips the question; Token is the answer to one.
	Yes   bool   `json:"yes,omitempty"`
	Token string `json:"token,omitempty"`
}

// Person is the caller at a terminal.
var Person = Caller{Client: oplog.ClientCLI}

// IsPerson reports whether the caller is the person.
func (c Caller) IsPerson() bool { return c.Client == oplog.ClientCLI }

// Detect tells whether this process was started by the person, and otherwise by which agent.
func Detect() Caller {
	if agent, found := agentIn(os.Getenv); found {
		return agent
	}
	in, out, err := Terminal()
	if err != nil {
		return Agent("")
	}
	_, _ = in.Close(), out.Close()
	return Person
}

func openBoth(input, output string) (in, out *os.File, err error) {
	if in, err = os.OpenFile(input, os.O_RDWR, 0); err != nil {
		return nil, nil, err
	}
	if out, err = os.OpenFile(output, os.O_RDWR, 0); err != nil {
		_ = in.Close()
	}
	return in, out, err
}

// OnlyPerson refuses an agent.
func (c Caller) OnlyPerson(what string) error {
	if c.IsPerson() {
		return nil
	}
	return refusal.New(refusal.PersonOnly, "only the person at a terminal may %s", what).
		Try("Ask them to run this command themselves.")
}

// Question is something that must be agreed to first.
type Question struct {
	Summary string
	// Binding is the exact action and content. A token for one binding fits no other.
	Binding string
}

// Tokens makes and checks confirmation tokens. They are signed, so nothing is stored.
type Tokens struct {
	Secret func() ([]byte, error)
	Now    func() time.Time
}

const (
	tokenPrefix = "cbc_ct_"
	tokenLife   = 5 * time.Minute
)

// Approved returns the message of a change that the caller has agreed to. An agent's says that the agreement
// is only the agent's word. The person's own needs no mark.
func (p Planner) Approved(m oplog.Message) oplog.Message {
	if p.Caller.IsPerson() {
		return m
	}
	m.Approved = "user-token"
	m.Changes = append(slices.Clip(m.Changes), p.Writer.Config(p.tree()).Say(
		"confirmado: pedido explícito do usuário, afirmado pelo agente com confirm_token",
		"confirmed: the agent states, with a token, that the person asked for this"))
	return m
}

// Check returns nil if the caller has agreed, and otherwise a refusal that asks the question.
func (t Tokens) Check(c Caller, q Question) error {
	if c.Yes {
		return c.OnlyPerson("use --yes")
	}
	secret, err := t.Secret()
	if err != nil {
		return err
	}
	sign := func(expires int64) string {
		mac := hmac.New(sha256.New, secret)
		fmt.Fprintf(mac, "%d\x00%s", expires, q.Binding)
		return tokenPrefix + strconv.FormatInt(expires, 36) + "_" + base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
	}
	c.Token = strings.TrimSpace(c.Token)
	if c.Token == "" {
		expires := t.Now().Add(tokenLife)
		asked := refusal.New(refusal.NeedsConfirming, "this needs the person's agreement").
			Try("Show them the summary. If they agree, call again with the token (--confirm TOKEN) within 5 minutes.")
		asked.Question = &refusal.Question{Status: string(refusal.NeedsConfirming), Summary: q.Summary,
			Token: sign(expires.Unix()), Expires: expires.UTC().Format(time.RFC3339)}
		return asked
	}
	stamp, _, _ := strings.Cut(strings.TrimPrefix(c.Token, tokenPrefix), "_")
	expires, _ := strconv.ParseInt(stamp, 36, 64)
	const again = "Nothing was changed. Ask again, without the token, to see what would change now."
	switch left := time.Unix(expires, 0).Sub(t.Now()); {
	case !hmac.Equal([]byte(c.Token), []byte(sign(expires))):
		return refusal.New(refusal.InvalidToken, "the confirmation was for another action, or the notes have changed since").
			Try(again)
	case left < 0 || left > tokenLife:
		return refusal.New(refusal.InvalidToken, "the confirmation has expired: it lasts 5 minutes").Try(again)
	}
	return nil
}
