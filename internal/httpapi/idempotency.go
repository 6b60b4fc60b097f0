package httpapi

import (
	"strings"

	"github.com/orderonce/orderonce/internal/ids"
)

// SubmittedID returns the id that the body's field and the Idempotency-Key
// header agree on, or "" if neither is there. One that is there and empty is refused.
func (r *Request) SubmittedID(field string, inBody *string) (string, error) {
	const header = "Idempotency-Key"
	id, err := GivenID(field, inBody)
	if err != nil {
		return "", err
	}
	for _, key := range r.Header.Values(header) {
		// The header's standard form is quoted, and most clients send it bare.
		if len(key) >= 2 && strings.HasPrefix(key, `"`) && strings.HasSuffix(key, `"`) {
			key = key[1 : len(key)-1]
		}
		if err := ids.Check(header, key); err != nil {
			return "", err
		}
		if id != "" && id != key {
			return "", invalid(header, "is %q, but %s is %q; send one, or the same in both", key, field, id)
		}
		id = key
	}
	return id, nil
}

// GivenID returns the id in a body's field, or "" if the field is absent.
func GivenID(field string, inBody *string) (string, error) {
	switch {
	case inBody == nil:
		return "", nil
	case *inBody == "":
		return "", invalid(field, "is empty; give an id, or leave the field out")
	}
	return *inBody, ids.Check(field, *inBody)
}
