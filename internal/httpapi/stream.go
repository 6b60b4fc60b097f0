package httpapi

import (
	"bufio"
	"bytes"
	"iter"
	"net/http"
	"reflect"
)

// Stream is a list that is sent item by item, so that a slow reader of a large page
// holds little memory. A route returns one as its data.
type Stream struct {
	// Items become the member "items". An error breaks the connection, since a
	// page that merely ended early would pass for the end of the list.
	Items iter.Seq2[any, error]
	// Rest returns a struct with the other members. It is called after the last item.
	Rest func() any
}

// ItemsOf yields those of first, and then those of each further part, up to an
// empty one. next gets the last item so far, and may be nil.
func ItemsOf[T any](first []T, next func(last T) ([]T, error)) iter.Seq2[any, error] {
	return func(yield func(any, error) bool) {
		for len(first) > 0 {
			for i := range first {
				if !yield(&first[i], nil) {
					return
				}
			}
			if next == nil {
				return
			}
			var err error
			if first, err = next(first[len(first)-1]); err != nil {
				yield(nil, err)
				return
			}
		}
	}
}

func (rt *Router) stream(w http.ResponseWriter, r *http.Request, list Stream) {
	w.Header().Set("Content-Type", "application/json")
	err := rt.writeStream(bufio.NewWriterSize(w, 32<<10), list)
	if err == nil {
		return
	}
	if r.Context().Err() == nil {
		rt.log.ErrorContext(r.Context(), "a list was cut short", "request_id", w.Header().Get(requestIDHeader), "route", r.Pattern, "error", err)
	}
	if r.Context().Value(http.ServerContextKey) != nil {
		panic(http.ErrAbortHandler) // the server breaks the connection, and a client tries again
	}
}

func (rt *Router) writeStream(out *bufio.Writer, list Stream) error {
	text := []byte(`{"success":true,"msg":"ok","data":{"items":[`)
	comma := ""
	for item, err := range list.Items {
		if err == nil {
			text, err = rt.codec.appendValue(append(text, comma...), reflect.ValueOf(item))
		}
		if err == nil {
			_, err = out.Write(bytes.ToValidUTF8(text, []byte("\uFFFD")))
		}
		if err != nil {
			return err
		}
		text, comma = text[:0], ","
	}
	rest, err := rt.codec.encode(list.Rest())
	if err != nil {
		return err
	}
	text = append(append(text, "],"...), rest[len("{"):]...)
	if _, err := out.Write(append(text, `,"code":0}`+"\n"...)); err != nil {
		return err
	}
	return out.Flush()
}
