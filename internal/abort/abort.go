// Package abort ends a piece of work as a whole. Code that reads history calls If on a failure, and whoever
// began the work gets it back from Catch as an ordinary error. No half-read answer is ever acted on.
//
// As in encoding/json, the mechanism is a panic that never leaves the program's own calls: every goroutine
// that uses an oplog.Graph does so under Catch or Try.
package abort

// failure is an error on its way to Catch.
type failure struct{ error }

// If ends the work if err is not nil.
func If(err error) {
	if err != nil {
		panic(failure{err})
	}
}

// Must is If for a call that also returns a value.
func Must[T any](value T, err error) T {
	If(err)
	return value
}

// Catch, when deferred, stores the error that ended the work. Any other panic goes on.
func Catch(err *error) {
	switch cause := recover().(type) {
	case nil:
	case failure:
		*err = cause.error
	default:
		panic(cause)
	}
}

// Try runs work, and returns the error that it returns or ends with.
func Try(work func() error) (err error) {
	defer Catch(&err)
	return work()
}
