package browser

import (
	"context"
	_ "embed" // for the scripts
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/chromedp/cdproto"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/runtime"

	"github.com/orderonce/orderonce/internal/redact"
	"github.com/orderonce/orderonce/trading"
)

const worldName = "orderonce"

var (
	//go:embed script/tree.js
	treeScript string
	//go:embed script/role.js
	roleScript string
	//go:embed script/find.js
	findScript string
	//go:embed script/guard.js
	guardScript string
	//go:embed script/choose.js
	chooseScript string
	//go:embed script/nearest.js
	nearestScript string
	//go:embed script/state.js
	stateScript string
	//go:embed script/pending.js
	pendingScript string
)

// script runs at the start of every document. All that varies in it is the submit
// button's locator, as JSON. What a task says only ever travels as an argument.
func (s *Site) script() string {
	button := []byte("null")
	if s.profile != nil {
		button, _ = json.Marshal(s.profile.submit.button) // strings cannot fail to encode
	}
	return fmt.Sprintf("const submitButton = %s;\n", button) + treeScript + roleScript + findScript + chooseScript + nearestScript + guardScript
}

// callPage sends a command to the page. It gives [errInterrupted] if a dialog or a
// navigation gets in the way, and the command may then have had its effect.
func callPage[P, R any](ctx context.Context, t *tab, command cdp.Command[P, R], params P) (result R, err error) {
	t.mu.Lock()
	state, callCtx := t.current, t.callCtx
	t.mu.Unlock()
	switch {
	case ctx.Err() != nil:
		return result, ctx.Err()
	case state.gone:
		return result, errWindowClosed
	case state.navigation != "" || state.dialogOpen:
		return result, errInterrupted
	}
	bounded, cancel := context.WithTimeout(ctx, t.site.cfg.Timeout)
	defer cancel()
	defer context.AfterFunc(callCtx, cancel)()

	result, err = cdp.Call(bounded, t.target, command, params)
	_, refused := errors.AsType[*cdproto.Error](err)
	switch {
	case err == nil:
		return result, nil
	case ctx.Err() != nil:
		return result, ctx.Err()
	case t.process.root.Err() != nil:
	case callCtx.Err() != nil:
		return result, errInterrupted
	case refused:
		// The browser says so in many ways when the document has just been replaced.
		return result, fmt.Errorf("%w (%s)", errInterrupted, err.Error())
	}
	// Closed, crashed or hung: the window is not to be used again.
	t.change(func(s *tabState) { s.gone = true })
	return result, fmt.Errorf("%w (%s)", errWindowClosed, err.Error())
}

// run calls a function beside the scripts, in their own world.
func run[R any](ctx context.Context, t *tab, function string, args ...any) (R, error) {
	return runIn[R](ctx, t, t.state().ownWorld, function, args...)
}

func runIn[R any](ctx context.Context, t *tab, world, function string, args ...any) (value R, err error) {
	result, err := callIn(ctx, t, world, function, true, args)
	if err == nil && len(result.Value) > 0 {
		err = json.Unmarshal(result.Value, &value)
	}
	return value, err
}

// callIn returns a function's result as JSON, or else as a handle to it in the page.
func callIn(ctx context.Context, t *tab, world, function string, asJSON bool, args []any) (*runtime.RemoteObject, error) {
	// The arguments go as one list, since the protocol's encoder drops one that is empty.
	list, err := json.Marshal(append([]any{}, args...))
	if err != nil {
		return nil, err
	}
	params := runtime.CallFunctionOnParams{
		FunctionDeclaration: "(list = []) => (" + function + ")(...list)", Arguments: []*runtime.CallArgument{{Value: list}},
		UniqueContextID: world, ReturnByValue: &asJSON,
	}
	result, err := callPage(ctx, t, runtime.CallFunctionOn, params)
	if err == nil && result.ExceptionDetails != nil {
		err = fmt.Errorf("%w: %s", trading.ErrNotUnderstood, describe(result.ExceptionDetails))
	}
	return result.Result, err
}

func describe(details *runtime.ExceptionDetails) string {
	if details.Exception == nil {
		return details.Text
	}
	first, _, _ := strings.Cut(details.Exception.Description, "\n")
	return redact.Links(strings.TrimPrefix(first, "Error: "))
}
