package browser

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/orderonce/orderonce/trading"
)

// written parses a locator as a profile has it.
func written(t *testing.T, yaml string) *locator {
	t.Helper()
	file := &profileFile{name: "test.yaml"}
	l := file.parse([]byte("it: "+yaml)).locator("it", required)
	file.refuseUnknownKeys()
	must(t, file.err())
	return l
}

func showing(t *testing.T, body string) *tab {
	t.Helper()
	rig := borrowStage(t)
	rig.page("GET /item", `<h1>お茶</h1>`+body)
	return rig.open(t).tab
}

func idsOf(t *testing.T, window *tab, l *locator) string {
	t.Helper()
	found, err := window.readMarkup(t.Context(), query{Find: l, Attribute: "id"})
	must(t, err)
	var ids []string
	for _, element := range found {
		ids = append(ids, element.Text)
	}
	return strings.Join(ids, " ")
}

func TestARoleAndANameFindWhatAScreenReaderWouldAnnounce(t *testing.T) {
	t.Parallel()
	window := showing(t, `
		<button id="a" style="text-transform: uppercase"><i aria-hidden="true">★</i> Add <b>to</b> cart</button> <button hidden>Add to cart</button>
		<a id="b" href="/">Add to cart</a> <input id="c" type="submit" value="Go"> <div id="d" role="button" aria-label="Close">×</div>
		<label>City <input id="e"></label> <label for="f">Size</label><select id="f"><option>M</select>
		<p id="terms">I agree</p><input id="g" type="checkbox" aria-labelledby="terms"> <a id="h" href="/"><img alt="Remove" width="9" height="9"></a>`+
		inShadow(`<button id="i"><slot></slot></button><input id="j" placeholder="Coupon">`, "Apply"))
	for yaml, want := range map[string]string{
		"{role: button, name: Add to cart}": "a", "{role: link, name: add to cart}": "b", "{role: button, name: Go}": "c",
		"{role: button, name: Close}": "d", "{role: textbox, name: City}": "e", "{role: combobox, name: Size}": "f",
		"{role: checkbox, name: I agree}": "g", "{role: link, name: Remove}": "h", "{role: button, name: Apply}": "i",
		"{role: textbox}": "e j", "{css: input, within: shop-part}": "j", "{role: button, name: Add}": "",
		// A selector goes into shadow roots only if it finds nothing outside them.
		"button": "a", `"[placeholder]"`: "j",
	} {
		if got := idsOf(t, window, written(t, yaml)); got != want {
			t.Errorf("%s finds %q, want %q", yaml, got, want)
		}
	}
	must(t, window.click(t.Context(), written(t, "{role: button, name: Apply}")))
}

func TestEachCandidateForAFailedLocatorComesWithOneThatWorks(t *testing.T) {
	t.Parallel()
	window := showing(t, `<p>Free delivery</p><div id="box"><button id="a">Add to basket</button><button id="b" class="x">Remove</button></div>
		<button id="c" class="x">Remove</button><dl><dt>Grand total:</dt><dd id="d">$5.00</dd></dl>`+inShadow(`<a id="e" href="/">Order history</a>`, ""))
	for yaml, want := range map[string][]string{
		"{text: Add to cart}": {"a"}, "'.x'": {"b", "c"}, "{label: Total}": {"d"}, "{role: link, name: Orders}": {"e"}, "'#zzz'": nil,
	} {
		var got []string
		for _, near := range window.nearest(t.Context(), window.click(t.Context(), written(t, yaml))) {
			got = append(got, idsOf(t, window, written(t, near.Locator)))
		}
		if len(got) < len(want) || !slices.Equal(got[:len(want)], want) || want == nil && got != nil {
			t.Errorf("the candidates for %s find %q, want %q first", yaml, got, want)
		}
	}
}

func TestChoicesAreMadeAndTakenBackInEveryKindOfControl(t *testing.T) {
	t.Parallel()
	window := showing(t, `<form id="all">
		<div><label>Extras</label><div><input type="checkbox" name="x[]" value="1" id="x1" checked><label for="x1">Lid</label>
			<input type="checkbox" name="x[]" value="2" id="x2"><label for="x2">Spoon
			(+$4.50)</label></div></div>
		<fieldset><legend>Size</legend><label><input type="radio" name="size" value="s" checked>Small</label><label><input type="radio" name="size" value="l">Large</label></fieldset>
		<label for="colour">Colour</label><select id="colour" name="colour"><option value="">…<option value="7">Blue</select>
		<label for="note">Note</label><textarea id="note" name="note" onkeydown="all.keys.value = 'seen'">old</textarea><input type="hidden" name="keys">
		<p id="terms"><label><input type="checkbox" name="terms">I agree</label></p></form>`)
	ctx, area := t.Context(), written(t, `"#all"`)
	for _, choice := range []Choice{{"Extras", "Spoon (+$4.50)"}, {"Size", "Large"}, {"Colour", "Blue"}, {"Note", ""}} {
		must(t, window.choose(ctx, area, optionChoice, choice))
	}
	for range 2 {
		must(t, window.untick(ctx, area, optionChoice, Choice{"Extras", "Lid"}))
		must(t, window.choose(ctx, written(t, `"#terms"`), stepChoice, Choice{Value: "yes"}))
	}
	got, err := run[string](ctx, window, "() => decodeURI(new URLSearchParams(new FormData(document.forms[0])))")
	if want := "x[]=2&size=l&colour=7&note=&keys=seen&terms=on"; err != nil || got != want {
		t.Errorf("the form holds %q, %v; want %q", got, err, want)
	}
}

func TestAGuardReadsTheTextOfASelectsChosenOption(t *testing.T) {
	t.Parallel()
	rig := borrowStage(t)
	const options = `<option value="1">東京都千代田区<option value="2">東京都港区`
	for _, address := range []string{`<select id="address">` + options + `</select>`, `<div id="address">お届け先 <select>` + options + `</select></div>`} {
		c := rig.confirmed(t, `<main>`+address+totalRow+appButton+`</main>`)
		inPage(t, c.tab, `() => { document.querySelector('option').text = '大阪府' }`)
		_, err := c.Submit(t.Context(), leave(4510))
		wantError(t, err, trading.ErrMismatch, "checkout.address")
	}
	rig.wantOrders(t, 0)
}

func TestMistakesInLocatorsAndHabitsAreNamed(t *testing.T) {
	t.Parallel()
	for with, want := range map[string]string{
		"dismiss: {name: OK}":                                     "dismiss.name: needs a role",
		"dismiss: [{role: push button}]":                          "dismiss[1].role: write one word",
		"dismiss: {frame: iframe}":                                "dismiss: needs one of css, role",
		"dismiss: {css: a, frame: b, within: {css: c, frame: d}}": "dismiss.frame: is given in within too",
		"never_ending: '('":                                       "never_ending: error parsing regexp",
		"never_ending: '.*'":                                      "never_ending: matches every request",
	} {
		_, err := ParseProfile("demoshop.yaml", []byte(demoProfileText(t)+"\n"+with))
		wantError(t, err, nil, want)
	}
}

func TestNoErrorHoldsTheTokenOfAnAddress(t *testing.T) {
	t.Parallel()
	rig := borrowStage(t)
	const query = "?route=account/login&customer_token=s3cr3t"
	for _, to := range []string{"/broken;jsessionid=s3cr3t", "/broken" + query, rig.elsewhere.URL + "/" + query} {
		rig.redirect("GET /account", to)
		for _, path := range []string{"/broken", "/broken;jsessionid=s3cr3t"} {
			rig.handle("GET "+path, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) })
		}
		if err := rig.site.Ready(t.Context()); err == nil || strings.Contains(err.Error(), "s3cr3t") {
			t.Errorf("a redirect to %s gave %v", to, err)
		}
	}
	for _, address := range []string{"ftp://localhost/" + query, "http://localhost/%zz" + query} {
		if _, err := rig.site.Load(t.Context(), Visit{URL: address}); !errors.Is(err, ErrHostNotAllowed) || strings.Contains(err.Error(), "s3cr3t") {
			t.Errorf("%s gave %v", address, err)
		}
	}
}
