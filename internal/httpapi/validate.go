package httpapi

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync"

	"github.com/go-playground/validator/v10"
)

// bodyValidator serves [DecodeBody], which has no router to keep one. It only caches the
// tags that it has read, and making one costs more than all other checks of an order.
var bodyValidator = sync.OnceValue(newValidator)

func newValidator() *validator.Validate {
	validate := validator.New(validator.WithRequiredStructEnabled())
	validate.RegisterTagNameFunc(func(f reflect.StructField) string {
		name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		return name
	})
	return validate
}

// firstFailure turns the validator's first failure into a refusal that names the field.
func firstFailure(err error) error {
	failures, ok := errors.AsType[validator.ValidationErrors](err)
	if !ok {
		return err
	}
	f := failures[0]
	unit := ""
	if f.Kind() == reflect.String {
		unit = " characters"
	}
	switch f.Tag() {
	case "required":
		return invalid(f.Field(), "is required")
	case "oneof":
		return invalid(f.Field(), "must be one of %s, not %q", strings.ReplaceAll(f.Param(), " ", ", "), excerpt(fmt.Sprint(f.Value())))
	case "min", "gte":
		return invalid(f.Field(), "must be %s%s or more", f.Param(), unit)
	case "max", "lte":
		return invalid(f.Field(), "must be at most %s%s", f.Param(), unit)
	}
	return invalid(f.Field(), "breaks the rule %q", f.Tag())
}
