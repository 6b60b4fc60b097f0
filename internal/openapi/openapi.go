// Package openapi holds the description of the gateway's routes.
package openapi

import (
	"embed"
	"encoding/json"
	"fmt"
	"net/http"

	"go.yaml.in/yaml/v3"

	"github.com/orderonce/orderonce/internal/httpapi"
)

// Path is where the description is served.
const Path = "/openapi.json"

// Each file holds a part of the one document.
//
//go:embed spec/*.yaml
var spec embed.FS

// JSON returns the OpenAPI 3 document.
func JSON() ([]byte, error) {
	files, err := spec.ReadDir("spec")
	if err != nil {
		return nil, err
	}
	document := map[string]any{}
	for _, file := range files {
		var part map[string]any
		text, err := spec.ReadFile("spec/" + file.Name())
		if err == nil {
			err = yaml.Unmarshal(text, &part)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file.Name(), err)
		}
		merge(document, part)
	}
	return json.Marshal(document)
}

func merge(into, from map[string]any) {
	for key, value := range from {
		earlier, both := into[key].(map[string]any)
		if more, ok := value.(map[string]any); ok && both {
			merge(earlier, more)
		} else {
			into[key] = value
		}
	}
}

// NewHandler returns the route that serves the document to anyone.
func NewHandler() (http.Handler, error) {
	document, err := JSON()
	if err != nil {
		return nil, err
	}
	serve := func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(document) // a caller that has gone cannot be told
	}
	return httpapi.NewRouter(httpapi.Tokens{Unchecked: true}, nil,
		httpapi.Route{Method: http.MethodGet, Path: Path, Admit: httpapi.Anyone, Raw: http.HandlerFunc(serve)})
}
