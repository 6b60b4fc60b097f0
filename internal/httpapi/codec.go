package httpapi

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// codec writes structs by their json tags, but leaves no field out, so that a
// client in any language can index an answer without checking for the key. An
// empty omitzero field is null, or [] or {} for a list or a map; a plain
// number or a flag keeps its 0 or false. A time.Duration is in seconds.
//
// A request's field with the tag wire:"sparse" is left out while it is zero. So
// a nil list differs from an empty one, and an older gateway, which refuses the
// fields that it does not know, takes a request that does not use them.
type codec struct {
	fieldsByType sync.Map // reflect.Type to []field
}

// field is one member of a struct's JSON object.
type field struct {
	name     string
	index    []int
	optional bool
	sparse   bool
}

// fields lists t's tagged fields, those of embedded structs included.
func (c *codec) fields(t reflect.Type) []field {
	if fields, ok := c.fieldsByType.Load(t); ok {
		return fields.([]field)
	}
	fields := fieldsOf(t)
	c.fieldsByType.Store(t, fields)
	return fields
}

func fieldsOf(t reflect.Type) (fields []field) {
	for _, f := range reflect.VisibleFields(t) {
		name, options, _ := strings.Cut(f.Tag.Get("json"), ",")
		if name != "" && name != "-" && f.IsExported() {
			fields = append(fields, field{name: name, index: f.Index, optional: options != "", sparse: f.Tag.Get("wire") == "sparse"})
		}
	}
	return fields
}

func (c *codec) encode(value any) ([]byte, error) {
	return c.appendValue(make([]byte, 0, 1024), reflect.ValueOf(value))
}

func (c *codec) appendValue(out []byte, v reflect.Value) ([]byte, error) {
	switch v.Kind() {
	case reflect.Invalid:
		return append(out, "null"...), nil
	case reflect.Pointer, reflect.Interface:
		return c.appendValue(out, v.Elem())
	}
	switch v.Type() {
	case reflect.TypeFor[json.RawMessage]():
		if v.Len() == 0 {
			return append(out, "null"...), nil
		}
		buf := bytes.NewBuffer(out)
		err := json.Compact(buf, v.Bytes())
		return buf.Bytes(), err
	case reflect.TypeFor[time.Time]():
		t, _ := reflect.TypeAssert[time.Time](v)
		return append(t.UTC().AppendFormat(append(out, '"'), time.RFC3339Nano), '"'), nil
	case reflect.TypeFor[time.Duration]():
		return strconv.AppendFloat(out, time.Duration(v.Int()).Seconds(), 'f', -1, 64), nil
	}
	switch kind := v.Kind(); {
	case v.Type().Implements(reflect.TypeFor[json.Marshaler]()):
	case kind == reflect.String:
		return appendString(out, v.String()), nil
	case kind == reflect.Bool:
		return strconv.AppendBool(out, v.Bool()), nil
	case v.CanInt():
		return strconv.AppendInt(out, v.Int(), 10), nil
	case kind == reflect.Struct:
		return c.appendStruct(out, v)
	case kind == reflect.Slice:
		return c.appendList(out, v)
	case kind == reflect.Map && v.Type().Key().Kind() == reflect.String:
		return c.appendMap(out, v)
	}
	text, err := json.Marshal(v.Interface())
	return append(out, text...), err
}

func (c *codec) appendStruct(out []byte, v reflect.Value) (_ []byte, err error) {
	out = append(out, '{')
	written := 0
	for _, f := range c.fields(v.Type()) {
		member := v.FieldByIndex(f.index)
		if f.sparse && member.IsZero() {
			continue
		}
		out = appendKey(out, written, f.name)
		written++
		if f.optional && meansNone(member) {
			out = append(out, "null"...)
		} else if out, err = c.appendValue(out, member); err != nil {
			return nil, fmt.Errorf("%s: %w", f.name, err)
		}
	}
	return append(out, '}'), nil
}

// meansNone reports whether v is a zero that is written as null.
func meansNone(v reflect.Value) bool {
	if t, ok := reflect.TypeAssert[time.Time](v); ok {
		return t.IsZero()
	}
	isCode := v.CanInt() && v.Type().PkgPath() != ""
	return (isCode || v.Kind() == reflect.String || v.Kind() == reflect.Struct) && v.IsZero()
}

func (c *codec) appendList(out []byte, v reflect.Value) (_ []byte, err error) {
	out = append(out, '[')
	for i := range v.Len() {
		if i > 0 {
			out = append(out, ',')
		}
		if out, err = c.appendValue(out, v.Index(i)); err != nil {
			return nil, err
		}
	}
	return append(out, ']'), nil
}

func (c *codec) appendMap(out []byte, v reflect.Value) (_ []byte, err error) {
	members := make(map[string]reflect.Value, v.Len())
	for key, member := range v.Seq2() {
		members[key.String()] = member
	}
	out = append(out, '{')
	for i, key := range slices.Sorted(maps.Keys(members)) {
		if out, err = c.appendValue(appendKey(out, i, key), members[key]); err != nil {
			return nil, err
		}
	}
	return append(out, '}'), nil
}

func appendKey(out []byte, i int, key string) []byte {
	if i > 0 {
		out = append(out, ',')
	}
	return append(appendString(out, key), ':')
}

// appendString leaves invalid UTF-8 as it is. Mending it in a client would
// hide from the gateway what the queue in the same process would refuse.
func appendString(out []byte, text string) []byte {
	out = append(out, '"')
	for i := range len(text) {
		switch b := text[i]; {
		case b == '"' || b == '\\':
			out = append(out, '\\', b)
		case b < ' ':
			out = fmt.Appendf(out, `\u%04x`, b)
		default:
			out = append(out, b)
		}
	}
	return append(out, '"')
}

// restoreZeros undoes encode's filling in, after v was read by encoding/json,
// so that a client returns what the service itself would.
func (c *codec) restoreZeros(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		c.restoreZeros(v.Elem())
	case reflect.Slice:
		if v.Type() == reflect.TypeFor[json.RawMessage]() {
			if string(v.Bytes()) == "null" {
				v.SetZero()
			}
			return
		}
		for i := range v.Len() {
			c.restoreZeros(v.Index(i))
		}
	case reflect.Struct:
		for _, f := range c.fields(v.Type()) {
			member := v.FieldByIndex(f.index)
			if kind := member.Kind(); f.optional && !f.sparse && (kind == reflect.Slice || kind == reflect.Map) && member.Len() == 0 {
				member.SetZero()
			}
			c.restoreZeros(member)
		}
	}
}
