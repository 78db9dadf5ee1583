// Package refusal is how a command says no: a stable code, the cause, and what to do about it.
package refusal

import (
	"errors"
	"fmt"
)

// Code is the stable name of a refusal.
type Code string

// The codes. Those that Cabeção also has are spelled as it spells them.
const (
	Failed          Code = "failed"
	Usage           Code = "usage"
	InvalidArgument Code = "invalid_argument"
	NotFound        Code = "not_found"
	NothingToUndo   Code = "nothing_to_undo"
	AlreadyUndone   Code = "already_undone"
	Conflict        Code = "conflict"
	NotDelivered    Code = "not_delivered"
	TooLate         Code = "too_late"
	InvalidToken    Code = "invalid_token"
	PersonOnly      Code = "human_only"
	NeedsConfirming Code = "confirmation_required"
	Declined        Code = "declined"
	Busy            Code = "busy"
	Secret          Code = "secret"
	NotABrain       Code = "not_a_brain"
	BadConfig       Code = "bad_config"
	BadRepository   Code = "bad_repository"
	BadState        Code = "bad_state"
	NoGit           Code = "no_git"
	NoIdentity      Code = "no_identity"
	AlreadyRunning  Code = "already_running"
	NotRunning      Code = "not_running"
	Unreachable     Code = "node_unreachable"
	PortInUse       Code = "port_in_use"
)

// Error is a refusal.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
	Hint    string `json:"hint"`
	// Question is set with NeedsConfirming.
	Question *Question `json:"question,omitempty"`
}

// Question is what must be agreed to before a command goes ahead.
type Question struct {
	Status  string `json:"status"`
	Summary string `json:"summary"`
	Token   string `json:"confirm_token"`
	Expires string `json:"token_expires_at"`
}

func (e *Error) Error() string { return e.Message }

// New returns a refusal with that message.
func New(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Try adds what to do about it.
func (e *Error) Try(format string, args ...any) *Error {
	e.Hint = fmt.Sprintf(format, args...)
	return e
}

// From returns the refusal in err, or wraps any other failure as one.
func From(err error) *Error {
	if refused, ok := errors.AsType[*Error](err); ok {
		return refused
	}
	return &Error{Code: Failed, Message: err.Error()}
}

// Is reports whether err is a refusal with that code.
func Is(err error, code Code) bool { return err != nil && From(err).Code == code }

// ExitCode is Cabeção's exit code for the refusal.
func (e *Error) ExitCode() int {
	switch e.Code {
	case Usage:
		return 2
	case NeedsConfirming:
		return 3
	case PersonOnly:
		return 4
	}
	return 1
}
