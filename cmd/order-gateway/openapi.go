package main

import (
	"context"

	"github.com/orderonce/orderonce/internal/openapi"
)

// openAPIPart serves the description of the routes.
func openAPIPart() part {
	return part{attach: func(_ context.Context, g *gateway) error {
		handler, err := openapi.NewHandler()
		if err == nil {
			g.mount(openapi.Path, handler)
		}
		return err
	}}
}
