package httpapi

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/orderonce/orderonce/internal/coded"
	"github.com/orderonce/orderonce/internal/jsontext"
)

const (
	// MaxBody is the default limit on a request's body, in bytes.
	MaxBody = 256 << 10
	// maxCut is how much more a body may have in its route's Cut field.
	maxCut = 8 << 20
)

// Request is a request that was routed and admitted.
type Request struct {
	*http.Request
	// ID is the path's {id}, unescaped and not yet checked.
	ID string
	// Roles is what the caller's token may do, or 0 without a valid one.
	Roles Role

	w      http.ResponseWriter
	route  Route
	router *Router
}

// Strictness says what becomes of input that is not understood.
type Strictness bool

const (
	// Strict refuses unknown fields, NULs and invalid UTF-8. It is for orders
	// and decisions, where ignoring a misspelt field would do the wrong thing.
	Strict Strictness = true
	// Lenient ignores unknown fields and mends the body's text. It is for
	// filters, and for what a worker sends, since its news must not be lost.
	// A json.RawMessage is then valid JSON, and its other checks are the service's.
	Lenient Strictness = false
)

// Decode fills the struct that dst points to from the JSON body, if there is
// one, and from the query string, and then applies its validate tags.
//
// Fields go by their json tags, with case. A null, or an empty query value, is
// the same as absent, so defaults can be set in dst beforehand; a pointer
// tells absent from zero. A time.Duration is read as seconds. In the query
// string, a list is repeated or split by commas. The error is a *coded.Error
// that names the field and the cause.
func (r *Request) Decode(dst any, strictness Strictness) error {
	members, err := r.members(strictness)
	if err != nil {
		return err
	}
	target := reflect.ValueOf(dst).Elem()
	d := decoder{target: target, fields: r.router.codec.fields(target.Type()), strictness: strictness}
	if err := d.fromBody(members); err != nil {
		return err
	}
	if err := d.fromQuery(r.URL.RawQuery); err != nil {
		return err
	}
	return firstFailure(r.router.validate.Struct(dst))
}

// DecodeBody is a Strict [Request.Decode] of a body alone.
func DecodeBody(body []byte, dst any) error {
	members, err := parseBody(body, Strict, MaxBody, "")
	if err != nil {
		return err
	}
	target := reflect.ValueOf(dst).Elem()
	d := decoder{target: target, fields: fieldsOf(target.Type()), strictness: Strict}
	if err := d.fromBody(members); err != nil {
		return err
	}
	return firstFailure(bodyValidator().Struct(dst))
}

// CheckBody is for a write that takes no fields: a request that is malformed or
// too large must have no effect there either.
func (r *Request) CheckBody() error {
	_, err := r.members(Lenient)
	return err
}

// member is one field of the body's object.
type member struct {
	name  string
	value json.RawMessage
}

// members reads the body within the route's limits.
func (r *Request) members(strictness Strictness) ([]member, error) {
	limit := cmp.Or(r.route.MaxBody, MaxBody)
	if encoding := r.Header.Get("Content-Encoding"); encoding != "" && !strings.EqualFold(encoding, "identity") {
		return nil, invalid("Content-Encoding", "%q is not supported; send the body as it is", excerpt(encoding))
	}
	if r.Body == nil {
		return nil, nil
	}
	body, err := r.readBody(limit)
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return nil, tooLarge(limit)
	}
	if err != nil {
		// Code 1006, since a worker parks a report that is refused as invalid.
		return nil, coded.New(coded.Busy, "body: did not arrive whole and in time; nothing was done")
	}
	return parseBody(body, strictness, limit, r.route.Cut)
}

// readBody does not keep the far end of the route's Cut field.
func (r *Request) readBody(limit int) ([]byte, error) {
	if r.route.Cut == "" || 0 <= r.ContentLength && r.ContentLength <= keepCut {
		return io.ReadAll(http.MaxBytesReader(r.w, r.Body, int64(limit)))
	}
	body := cutBody{key: strconv.Quote(r.route.Cut), most: limit + 2*keepCut}
	_, err := io.Copy(&body, http.MaxBytesReader(r.w, r.Body, int64(limit)+maxCut))
	if err == nil && body.over {
		err = &http.MaxBytesError{Limit: int64(limit)}
	}
	return body.kept, err
}

func tooLarge(limit int) error {
	return coded.New(coded.TooLarge, "body: is larger than %d bytes", limit)
}

// parseBody returns the members of a body that has at most limit bytes beside the member cut.
func parseBody(body []byte, strictness Strictness, limit int, cut string) ([]member, error) {
	size := len(body)
	body = jsontext.TrimBOM(body)
	if bytes.HasPrefix(body, []byte("\xff\xfe")) || bytes.HasPrefix(body, []byte("\xfe\xff")) {
		return nil, invalid("body", "is UTF-16; send UTF-8")
	}
	if strictness == Lenient {
		body = jsontext.Scrub(body)
	}
	members, err := split(body)
	for _, m := range members {
		if m.name == cut && m.name != "" {
			size -= len(m.value)
		}
	}
	if size > limit {
		return nil, tooLarge(limit)
	}
	return members, err
}

// split returns the members of a JSON object, in order. An empty body has none,
// nor has null, which is how many clients write one.
func split(body []byte) ([]member, error) {
	if text := bytes.TrimSpace(body); len(text) == 0 || string(text) == "null" {
		return nil, nil
	}
	dec := json.NewDecoder(bytes.NewReader(body))
	dec.UseNumber()
	if open, err := dec.Token(); err != nil {
		return nil, malformed("body", err)
	} else if open != json.Delim('{') {
		return nil, invalid("body", "must be a JSON object")
	}
	var members []member
	for dec.More() {
		key, err := dec.Token()
		if err != nil {
			return nil, malformed("body", err)
		}
		var m member
		m.name, _ = key.(string)
		if err := dec.Decode(&m.value); err != nil {
			return nil, malformed(m.name, err)
		}
		members = append(members, m)
	}
	if _, err := dec.Token(); err != nil {
		return nil, malformed("body", err)
	}
	if _, err := dec.Token(); !errors.Is(err, io.EOF) {
		return nil, invalid("body", "malformed JSON: there is more after the object")
	}
	return members, nil
}

func malformed(name string, err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return invalid(name, "malformed JSON: it ends too early")
	}
	return invalid(name, "malformed JSON: %v", err)
}

func invalid(name, format string, args ...any) error {
	e := coded.New(coded.Invalid, format, args...)
	e.Msg = cmp.Or(excerpt(name), `""`) + ": " + e.Msg
	return e
}

// decoder sets the fields of one struct.
type decoder struct {
	target     reflect.Value
	fields     []field
	strictness Strictness
	// inBody names the fields that the body gave a value.
	inBody []string
}

// find returns the field with that name, or the zero Value if it is to be ignored.
func (d *decoder) find(name string) (reflect.Value, error) {
	if i := slices.IndexFunc(d.fields, func(f field) bool { return f.name == name }); i >= 0 {
		return d.target.FieldByIndex(d.fields[i].index), nil
	}
	if d.strictness == Lenient {
		return reflect.Value{}, nil
	}
	var known []string
	for _, f := range d.fields {
		known = append(known, f.name)
	}
	slices.Sort(known)
	return reflect.Value{}, invalid(name, "unknown field; the fields are %s", strings.Join(known, ", "))
}

func (d *decoder) fromBody(members []member) error {
	var seen []string
	for _, m := range members {
		dst, err := d.find(m.name)
		if err != nil {
			return err
		}
		if !dst.IsValid() {
			continue
		}
		if slices.Contains(seen, m.name) {
			return invalid(m.name, "repeated field")
		}
		seen = append(seen, m.name)
		if string(m.value) == "null" {
			continue
		}
		if d.strictness == Strict {
			if err := jsontext.Check(m.value); err != nil {
				return invalid(m.name, "%v", err)
			}
		}
		if err := setJSON(dst, m.value, d.strictness); err != nil {
			return invalid(m.name, "%v", err)
		}
		d.inBody = append(d.inBody, m.name)
	}
	return nil
}

func (d *decoder) fromQuery(raw string) error {
	query, err := url.ParseQuery(raw)
	if err != nil {
		return invalid("query string", "%s", excerpt(err.Error()))
	}
	for _, name := range slices.Sorted(maps.Keys(query)) {
		dst, err := d.find(name)
		if err != nil {
			return err
		}
		texts := slices.DeleteFunc(query[name], func(text string) bool { return text == "" })
		if !dst.IsValid() || len(texts) == 0 {
			continue
		}
		value := reflect.New(dst.Type()).Elem()
		if err := setText(value, texts, d.strictness); err != nil {
			return invalid(name, "%v", err)
		}
		if slices.Contains(d.inBody, name) && !dst.IsZero() && !reflect.DeepEqual(dst.Interface(), value.Interface()) {
			return invalid(name, "the body and the query string give different values")
		}
		dst.Set(value)
	}
	return nil
}
