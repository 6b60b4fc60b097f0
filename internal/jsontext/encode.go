package jsontext

import (
	"bytes"
	"encoding/json"
)

// Encode is json.Marshal, except that it leaves the & of a URL as it is.
func Encode(value any) ([]byte, error) {
	var encoded bytes.Buffer
	enc := json.NewEncoder(&encoded)
	enc.SetEscapeHTML(false)
	err := enc.Encode(value)
	return bytes.TrimSpace(encoded.Bytes()), err
}
