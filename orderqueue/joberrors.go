package orderqueue

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"time"
)

// ErrNoEffect is for the function given to [Job.Once] to wrap when it is certain
// that nothing happened, as when a bank clearly declines. The task then fails,
// and no person is called. A timeout is never certain.
//
// From [WorkConfig.Verify], it means that the other system does not show the effect.
var ErrNoEffect = errors.New("no effect")

// Retry wraps err so that the task runs again after the given time. Its lane is free
// meanwhile. The task fails once it has used [WorkConfig.MaxAttempts].
//
// Return it from a handler before [Job.Once]. After Once has the permit, it works only
// if the step's error wraps [ErrNoEffect]. Any other error leaves the task in doubt.
// If Once got no permit, it is ignored; see [WorkConfig.Recover]. It asks for a retry
// even if err is nil.
func Retry(err error, after time.Duration) error {
	if err == nil {
		err = errors.New("the handler asked for a retry")
	}
	return &retryError{err, max(after, 0)}
}

type retryError struct {
	error
	after time.Duration
}

func (e *retryError) Unwrap() error { return e.error }

// WithErrorCode wraps err so that code becomes the task's ErrorCode. Choose one from 1
// to 2,147,483,647, and outside 5000 to 5999, which have their meanings in
// [Reason]. It returns nil if err is nil.
func WithErrorCode(err error, code Reason) error {
	if err == nil {
		return nil
	}
	return &codeError{err, code}
}

type codeError struct {
	error
	code Reason
}

func (e *codeError) Unwrap() error { return e.error }

// failure is all that Work needs to know of an error from the user's code. The
// zero value is no error.
type failure struct {
	err      error
	text     string
	code     Reason
	noEffect bool
	retry    *retryError
}

// failureOf is the only place that calls the methods of a user's error. They can
// panic, as those of a nil pointer do; such an error then counts as a plain failure.
func failureOf(err error) failure {
	if err == nil {
		return failure{}
	}
	f := failure{err: err}
	broken := recovered(func() error {
		f.text, f.noEffect = scrub(err.Error(), maxDetail/2), errors.Is(err, ErrNoEffect)
		f.retry, _ = errors.AsType[*retryError](err)
		if coded, ok := errors.AsType[*codeError](err); ok && coded.code > 0 && coded.code <= math.MaxInt32 {
			f.code = coded.code
		}
		return nil
	})
	if broken != nil {
		err = fmt.Errorf("an error of type %T that cannot be read: %w", err, broken)
		return failure{err: err, text: scrub(err.Error(), maxDetail/2)}
	}
	f.text = cmp.Or(f.text, fmt.Sprintf("an error of type %T with no text", err))
	return f
}

// recovered turns a panic into an error.
func recovered(fn func() error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v", p)
		}
	}()
	return fn()
}
