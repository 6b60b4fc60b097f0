package openapi

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"
)

// Our own validator lets null through wherever it sees nullable. Ajv and Redocly
// follow the specification, by which nullable only adds to the type beside it.
func TestNullableStandsOnlyWhereStrictToolsHonourIt(t *testing.T) {
	text, err := JSON()
	if err != nil {
		t.Fatal(err)
	}
	var document map[string]any
	if err := json.Unmarshal(text, &document); err != nil {
		t.Fatal(err)
	}
	if document["servers"] == nil {
		t.Error("the document names no server, which fails Redocly's lint")
	}
	found := 0
	eachObject("#", document, func(place string, schema map[string]any) {
		if schema["nullable"] != true {
			return
		}
		found++
		values, isEnum := schema["enum"].([]any)
		switch {
		case schema["type"] == nil, schema["allOf"] != nil, schema["oneOf"] != nil, schema["$ref"] != nil:
			t.Errorf("%s: nullable needs a type and no reference beside it; use anyOf with the schema Null", place)
		case isEnum && !slices.Contains(values, nil):
			t.Errorf("%s: is nullable, but its enum lacks null", place)
		}
	})
	if found == 0 {
		t.Error("no nullable schema was found")
	}
}

func eachObject(place string, value any, visit func(string, map[string]any)) {
	switch value := value.(type) {
	case map[string]any:
		visit(place, value)
		for key, member := range value {
			eachObject(place+"/"+key, member, visit)
		}
	case []any:
		for i, item := range value {
			eachObject(fmt.Sprint(place, "/", i), item, visit)
		}
	}
}
