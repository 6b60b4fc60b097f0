package promises

import (
	"flag"
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
)

var addAPI = flag.Bool("add-api", false, "add new exported names to testdata/api.txt")

func TestNoExportedNameIsRemovedOrChanged(t *testing.T) {
	const file = "testdata/api.txt"
	promised := strings.FieldsFunc(read(t, file), func(c rune) bool { return c == '\n' })
	present := exportedAPI(t)
	for _, line := range promised {
		if !slices.Contains(present, line) {
			t.Errorf("programs may depend on this, and it is gone or changed:\n\t%s", line)
		}
	}

	added := slices.DeleteFunc(present, func(line string) bool { return slices.Contains(promised, line) })
	if *addAPI {
		all := slices.Sorted(slices.Values(append(promised, added...)))
		if err := os.WriteFile(file, []byte(strings.Join(all, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if len(added) > 0 {
		t.Errorf("if these are to be kept for good, run go test ./internal/promises -add-api\n\t%s", strings.Join(added, "\n\t"))
	}
}

// go doc shows no field of such a type. Aliases of one name must also stay one
// type, since a program may pass one package's Tokens to another.
func TestNoPublicTypeIsAnAliasOfAnInternalOne(t *testing.T) {
	targets := make(map[string]types.Type)
	for _, object := range exportedObjects(t) {
		alias, ok := object.(*types.TypeName)
		if !ok || !alias.IsAlias() {
			continue
		}
		target := types.Unalias(alias.Type())
		if strings.Contains(target.String(), "/internal/") {
			t.Errorf("%s is %s", alias.Type(), target)
		}
		if other, seen := targets[alias.Name()]; seen && !types.Identical(other, target) {
			t.Errorf("%s is %s, and elsewhere %s", alias.Type(), target, other)
		}
		targets[alias.Name()] = target
	}
}

// exportedAPI has a line for each thing that can be added without breaking a
// program. So a struct has one for each field, and an interface one in all.
func exportedAPI(t *testing.T) (lines []string) {
	for _, object := range exportedObjects(t) {
		for _, line := range describe(object) {
			lines = append(lines, strings.TrimPrefix(object.Pkg().Path(), module)+": "+object.Name()+line)
		}
	}
	return lines
}

func exportedObjects(t *testing.T) (objects []types.Object) {
	var paths []string
	for _, p := range list(t, "./...") {
		if p.public() {
			paths = append(paths, p.ImportPath)
		}
	}
	exports := make(map[string]string)
	for _, p := range list(t, append([]string{"-export", "-deps"}, paths...)...) {
		exports[p.ImportPath] = p.Export
	}
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })

	for _, path := range paths {
		pkg, err := compiled.Import(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range pkg.Scope().Names() {
			if object := pkg.Scope().Lookup(name); object.Exported() {
				objects = append(objects, object)
			}
		}
	}
	return objects
}

func describe(object types.Object) []string {
	switch object := object.(type) {
	case *types.Const:
		return []string{" const " + spell(object.Type()) + " = " + object.Val().ExactString()}
	case *types.Var:
		return []string{" var " + spell(object.Type())}
	case *types.TypeName:
		return describeType(object.Type()) // through an alias too
	}
	return []string{" " + spell(object.Type())}
}

func describeType(typ types.Type) (lines []string) {
	switch underlying := typ.Underlying().(type) {
	case *types.Interface:
		var methods []string
		for method := range underlying.Methods() {
			methods = append(methods, method.Name()+strings.TrimPrefix(spell(method.Type()), "func"))
		}
		return []string{" interface { " + strings.Join(methods, "; ") + " }"}
	case *types.Struct:
		if lines = append(lines, " struct"); types.Comparable(typ) {
			lines = append(lines, " is comparable")
		}
		for i := range underlying.NumFields() {
			if field := underlying.Field(i); field.Embedded() && field.Exported() {
				lines = append(lines, " embeds "+spell(field.Type()))
			} else if field.Exported() {
				lines = append(lines, strings.TrimSpace(fmt.Sprintf(".%s %s %s", field.Name(), spell(field.Type()), underlying.Tag(i))))
			}
		}
	default:
		lines = append(lines, " type "+spell(underlying))
	}
	onValue := types.NewMethodSet(typ)
	for selection := range types.NewMethodSet(types.NewPointer(typ)).Methods() {
		if method := selection.Obj(); method.Exported() && len(selection.Index()) == 1 {
			lines = append(lines, "."+method.Name()+" "+spell(method.Type()))
			if onValue.Lookup(nil, method.Name()) != nil {
				lines = append(lines, "."+method.Name()+" takes a value")
			}
		}
	}
	return lines
}

// spell leaves out the names of parameters, which no caller depends on.
func spell(typ types.Type) string {
	signature, ok := typ.(*types.Signature)
	if !ok {
		return types.TypeString(typ, (*types.Package).Name)
	}
	tuple := func(vars *types.Tuple) (names []string) {
		for v := range vars.Variables() {
			names = append(names, spell(v.Type()))
		}
		return names
	}
	params := tuple(signature.Params())
	if last := len(params) - 1; signature.Variadic() {
		params[last] = "..." + strings.TrimPrefix(params[last], "[]")
	}
	return fmt.Sprintf("func(%s) (%s)", strings.Join(params, ", "), strings.Join(tuple(signature.Results()), ", "))
}
