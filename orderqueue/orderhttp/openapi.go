package orderhttp

import (
	"net/http"

	"github.com/orderonce/orderonce/internal/openapi"
)

// NewOpenAPIHandler serves GET /openapi.json to anyone. The document describes every
// route of a whole gateway, with those of the optional parts.
func NewOpenAPIHandler() (http.Handler, error) { return openapi.NewHandler() }
