package browser

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/orderonce/orderonce/trading"
)

func TestALabelReadsAValueThatHasNoElementOfItsOwn(t *testing.T) {
	t.Parallel()
	cases := []struct{ markup, want string }{
		{`<strong>It: </strong> Thursday 31 December, 2026<br><strong>Shipped to: </strong> Bill`, "Thursday 31 December, 2026"},
		{`<div><b>Items:</b> 1<br><b>It:</b> $904.98 </div><div>View</div>`, "$904.98"},
		{`<b>It</b>: Pending <b>Next:</b> 5`, "Pending"},
		{`<span><b>It</b></span> $5.00<p>$9.00</p>`, "$5.00"},
		// The whole line is read, so that neither of these passes for one amount.
		{`<b>It:</b> $904.98 <small>$5.00 tax</small>`, "$904.98 $5.00 tax"},
		{`<b>It:</b> $12<sup>50</sup>`, "$12 50"},
		// A sign or a note before the value's element is not the value.
		{`<b>It</b>: US$ <span>5.00</span>`, "5.00"},
		{`<b>It:</b> (3 items) <span>$5.00</span>`, "$5.00"},
		{`<dl><dt><b>It</b> for 3 items</dt><dd>$5.00</dd></dl>`, "$5.00"},
	}
	var body strings.Builder
	for i, c := range cases {
		fmt.Fprintf(&body, `<section id="case%d">%s</section>`, i, c.markup)
	}
	window := showing(t, body.String())
	for i, c := range cases {
		found, err := window.readMarkup(t.Context(), query{Find: written(t, fmt.Sprintf(`{label: It, within: "#case%d"}`, i)), Amount: true})
		if err != nil || len(found) != 1 || found[0].Text != c.want {
			t.Errorf("%s reads as %+v, %v; want %q", c.markup, found, err, c.want)
		}
	}
}

func TestCheckboxesWithTheirValueInTheirNameAreOneOption(t *testing.T) {
	t.Parallel()
	window := showing(t, `<form id="all">
		<div><h4>Gifts</h4><div>
			<input type="checkbox" name="id[13][36]" value="36" id="a" checked><label for="a">Tin</label><br>
			<input type="checkbox" name="id[13][35]" value="35" id="b"><label for="b">Card</label><br>
			<input type="checkbox" name="id[13][34]" value="34" id="c"><label for="c">Wrapping</label></div></div>
		<div><h4>Terms</h4><input type="checkbox" name="agree[1]" value="1"></div>
		<div><h4>News</h4><input type="checkbox" name="agree[2]" value="2"></div></form>`)
	ctx, area := t.Context(), written(t, `"#all"`)
	made, err := window.answer(ctx, area, optionChoice, Choice{"Gifts", "Wrapping, Card"})
	if err != nil || !slices.Equal(made.labels, []string{"Card", "Wrapping"}) {
		t.Errorf("the cart should show %q, %v; want Card and Wrapping", made.labels, err)
	}
	must(t, window.choose(ctx, area, optionChoice, Choice{"News", "yes"}))
	got, err := run[string](ctx, window, "() => decodeURI(new URLSearchParams(new FormData(document.forms[0])))")
	if want := "id[13][35]=35&id[13][34]=34&agree[2]=2"; err != nil || got != want {
		t.Errorf("the form holds %q, %v; want %q", got, err, want)
	}
}

func TestAPagerAboveAndBelowTheHistoryIsOneLink(t *testing.T) {
	t.Parallel()
	rig := editedStage(t, "  url: /orders?page={page}", "  url: /orders\n  next: {role: link, name: Next}")
	rig.page("GET /older", state(`{"orders": [{"no": "1"}]}`))
	secondPage := func(above, below string) (trading.OrderPage, error) {
		rig.page("GET /orders", state(`{"orders": [{"no": "2"}]}`)+fmt.Sprintf(`<p><a href=%q>Next</a><p><a href=%q>Next</a>`, above, below))
		return rig.site.Shop().Orders(t.Context(), 2)
	}
	for _, links := range [][2]string{{"/older", "/reviews"}, {"#", "#"}, {"javascript:;", "javascript:;"}} {
		_, err := secondPage(links[0], links[1])
		wantError(t, err, trading.ErrNotUnderstood, "history.next", "finds 2 visible elements")
	}
	page, err := secondPage("/older", rig.shop.URL+"/older")
	if err != nil || len(page.Orders) != 1 || page.Orders[0].Number != "1" || !page.Last {
		t.Errorf("the second page is %+v, %v; want only order 1", page, err)
	}
}

func TestAWrongOrMissingOptionIsAnsweredWithLabels(t *testing.T) {
	t.Parallel()
	rig := borrowStage(t)
	const colours = `<label for="c">Colour</label><select id="c" %s><option value="">…<option value="26">Green<option value="15">Blue</select>`
	rig.page("GET /item", `<h1>お茶</h1><div id="options">`+fmt.Sprintf(colours, "required")+`</div>`)
	_, err := rig.site.Open(t.Context(), trading.Intent{ItemURL: rig.shop.URL + "/item"})
	wantError(t, err, trading.ErrInvalidIntent, `one of ["Green" "Blue"]`)

	rig.page("GET /item", `<h1>お茶</h1><div id="options">`+fmt.Sprintf(colours, "")+`</div>`)
	_, err = rig.open(t).answer(t.Context(), written(t, `"#options"`), optionChoice, Choice{"Colour", "Red"})
	wantError(t, err, trading.ErrInvalidIntent, `it offers ["Green" "Blue"]`)
}

func TestARehearsalThatIsNotSignedInSaysWhereItWasAndThatItHadNoWindow(t *testing.T) {
	t.Parallel()
	rig := editedStage(t, "{check_url: /account}", `{check_url: /account, signed_in: {element: "#mine"}}`)
	rig.redirect("GET /account", "/index.php?main_page=cookie_usage&sid=s3cr3t")
	rig.page("GET /index.php", `<h1>Please allow cookies</h1>`)
	rig.page("GET /orders", state(`{"orders": []}`))
	rehearsal, err := rig.site.RehearseHistory(t.Context(), rig.site.Shop())
	wantError(t, err, trading.ErrNotUnderstood, "account.signed_in", "/index.php?main_page=cookie_usage&sid=REDACTED")
	if !strings.Contains(strings.Join(rehearsal.Notes, " "), "had no window") {
		t.Errorf("the notes are %q", rehearsal.Notes)
	}
}
