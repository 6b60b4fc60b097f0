// Package version says which build is running.
package version

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
)

const module = "github.com/orderonce/orderonce"

// stamped is set by a release build:
//
//	-ldflags "-X github.com/orderonce/orderonce/internal/version.stamped=v1.2.3"
var stamped string

// String returns the module's version as one word: the stamped one, else the
// one that the go command recorded, else "devel".
func String() string {
	info, _ := debug.ReadBuildInfo()
	return cmp.Or(stamped, recorded(info), "devel")
}

// Line returns what a command prints for --version.
func Line(command string) string {
	return fmt.Sprintf("%s %s (%s, %s/%s)", command, String(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

// recorded looks among the dependencies too, since in a program that imports
// the packages, the main module's version is that program's.
func recorded(info *debug.BuildInfo) string {
	if info == nil {
		return ""
	}
	for _, m := range append([]*debug.Module{&info.Main}, info.Deps...) {
		if m.Path == module && m.Version != "(devel)" {
			return m.Version
		}
	}
	return ""
}
