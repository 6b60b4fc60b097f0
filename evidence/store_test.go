package evidence

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/orderonce/orderonce/internal/redact"
)

func newStore(t *testing.T) *Store {
	t.Helper()
	store, err := Open(filepath.Join(t.TempDir(), "data", "evidence"))
	check(t, err)
	return store
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func sample(name string) Step {
	return Step{
		Name: name, State: "in_cart", At: time.Date(2026, 3, 1, 9, 0, 0, 0, time.FixedZone("JST", 9*3600)),
		Page: Page{URL: "https://shop.example/cart", Method: "POST", Status: 200, HTML: []byte("<p>" + name), PNG: []byte("png of " + name)},
	}
}

func save(t *testing.T, store *Store, step Step) Record {
	t.Helper()
	record, err := store.Save("t1", step)
	check(t, err)
	return record
}

func TestASavedStepReadsBackAndOnlyItsOwnerMayReadIt(t *testing.T) {
	store := newStore(t)
	record := save(t, store, sample("cart-add"))
	steps, err := store.Steps("t1")
	check(t, err)
	if diff := cmp.Diff([]Saved{{Record: record, Step: sample("cart-add")}}, steps); diff != "" {
		t.Error(diff)
	}

	var names []string
	check(t, filepath.WalkDir(store.Dir(), func(_ string, entry fs.DirEntry, err error) error {
		check(t, err)
		info, err := entry.Info()
		check(t, err)
		if runtime.GOOS != "windows" && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %s", entry.Name(), info.Mode())
		}
		names = append(names, entry.Name())
		return nil
	}))
	if diff := cmp.Diff([]string{"evidence", "t1", "01-cart-add.html", "01-cart-add.meta.json", "01-cart-add.png"}, names); diff != "" {
		t.Error(diff)
	}
}

func TestASecondAttemptContinuesPastTheLeftoversOfACrash(t *testing.T) {
	store := newStore(t)
	save(t, store, sample("cart-add"))
	leftover := filepath.Join(store.Dir(), "t1", "02-cart-check.html")
	check(t, os.WriteFile(leftover, []byte("from the crash"), 0o600))
	check(t, os.WriteFile(reservation(filepath.Dir(leftover), 3), nil, 0o600))

	again, err := Open(store.Dir())
	check(t, err)
	record := save(t, again, sample("cart-check"))
	if record.Ref != "t1/04-cart-check" {
		t.Errorf("Ref = %q", record.Ref)
	}
	if data, _ := os.ReadFile(leftover); string(data) != "from the crash" {
		t.Errorf("the leftover now holds %q", data)
	}
	if problems, err := again.Verify("t1", record); len(problems) > 0 || err != nil {
		t.Errorf("Verify = %v, %v", problems, err)
	}
}

func TestWritersThatShareAFolderNeverShareANumber(t *testing.T) {
	store := newStore(t)
	records := make([]Record, 104) // past 99, where text order and step order part
	var group sync.WaitGroup
	for writer := range 4 {
		group.Go(func() {
			for i := writer; i < len(records); i += 4 {
				var err error
				if records[i], err = store.Save("t1", Step{Name: fmt.Sprint("s", i)}); err != nil {
					t.Error(err)
				}
			}
		})
	}
	group.Wait()
	if problems, err := store.Verify("t1", records...); len(problems) > 0 || err != nil {
		t.Errorf("Verify = %v, %v", problems, err)
	}
	steps, err := store.Steps("t1")
	check(t, err)
	last := 0
	for _, step := range steps {
		var number int
		if _, err := fmt.Sscanf(step.Ref, "t1/%d-", &number); err != nil || number <= last {
			t.Errorf("%s follows step %d", step.Ref, last)
		}
		last = number
	}
}

func TestVerifyFindsEveryChangedOrMissingFile(t *testing.T) {
	for _, base := range []string{"01-a", "02-b"} {
		for _, suffix := range []string{pageSuffix, screenshotSuffix, metaSuffix} {
			for _, missing := range []bool{false, true} {
				want := Problem{File: "t1/" + base + suffix, Missing: missing}
				store := newStore(t)
				save(t, store, sample("a"))
				last := save(t, store, sample("b"))
				path := filepath.Join(store.Dir(), want.File)
				data, err := os.ReadFile(path)
				check(t, errors.Join(err, os.Remove(path)))
				if !missing {
					check(t, os.WriteFile(path, append(data, ' '), 0o600))
				}
				if got, err := store.Verify("t1", last); err != nil || len(got) != 1 || got[0] != want {
					t.Errorf("Verify = %v, %v; want %v", got, err, want)
				}
			}
		}
	}
}

func TestNoEvidenceIsNeverACleanResult(t *testing.T) {
	store := newStore(t)
	if _, err := store.Verify("t1"); !errors.Is(err, ErrNone) {
		t.Errorf("Verify of an unknown task: %v", err)
	}
	record := save(t, store, sample("a"))
	check(t, os.WriteFile(filepath.Join(store.Dir(), record.Ref+metaSuffix), []byte("{"), 0o600))
	if _, err := store.Steps("t1"); err == nil {
		t.Error("Steps read a broken meta.json without an error")
	}
	check(t, os.RemoveAll(filepath.Join(store.Dir(), "t1")))
	if problems, _ := store.Verify("t1", record); len(problems) != 1 || !problems[0].Missing {
		t.Errorf("Verify of a removed folder = %v", problems)
	}
}

func TestBadInputIsRefusedWithItsCause(t *testing.T) {
	store := newStore(t)
	if _, err := store.Save("t1", sample("../up")); err == nil || !strings.Contains(err.Error(), "step name") {
		t.Errorf("Save with a path for a name: %v", err)
	}
	file := filepath.Join(store.Dir(), "t2")
	check(t, os.WriteFile(file, nil, 0o600))
	if _, err := store.Save("t2", sample("a")); err == nil || !strings.Contains(err.Error(), "not a folder") {
		t.Errorf("Save where a file is in the way: %v", err)
	}
	if _, err := Open(file); err == nil {
		t.Error("Open took a file for a folder")
	}
}

func TestCookiesAndTokensNeverEnterMetaJSON(t *testing.T) {
	const secret = "s3cr3t"
	urls := []string{
		"https://ops:s3cr3t@shop.example/", "https://shop.example/?t=s3cr3t", "https://shop.example/?s3cr3t",
		"https://shop.example/?s3cr3t==", "https://shop.example/#access=s3cr3t", "https://shop.example/a;jsessionid=s3cr3t/b",
		"https://shop.example/?page=1;x=s3cr3t", "https://shop.example/resume/s3cr3tAAAAAAAAAAAAAAAAAAAAAAAA",
		"https://shop.example/%zz?t=s3cr3t", "data:text/html,s3cr3t", "/cart?t=s3cr3t",
	}
	notes := []string{
		"Cookie: a=1; Rz=s3cr3t", "Set-Cookie: Rz=s3cr3t", "Authorization: Basic s3cr3t", "sent Bearer s3cr3t",
		`{"csrf_token": "a s3cr3t"}`, `"{\"token\":\"s3cr3t\"}"`, "password=s3cr3t", "PHPSESSID=s3cr3t", "X-Api-Key: s3cr3t", "got eyJh.s3cr3t.sig",
	}
	var steps []Step
	for _, u := range urls {
		steps = append(steps, Step{Name: "a", Page: Page{URL: u}})
		if !strings.HasPrefix(u, "data:") {
			notes = append(notes, fmt.Sprintf("Post %q: EOF", u))
		}
	}
	for _, note := range notes {
		steps = append(steps, Step{Name: "a", Note: note})
	}
	store := newStore(t)
	for _, step := range steps {
		data, err := os.ReadFile(filepath.Join(store.Dir(), save(t, store, step).Ref+metaSuffix))
		check(t, err)
		if !json.Valid(data) || strings.Contains(string(data), secret) {
			t.Errorf("URL %q, note %q gave %s", step.Page.URL, step.Note, data)
		}
	}
}

func TestRedactionKeepsWhatAPersonNeeds(t *testing.T) {
	for _, text := range []string{
		"order 306087-20260813-0863947697 is 31,000円, over the limit",
		`Get "https://shop.example/history?page=2&order_number=306087-20260813-0863947697": EOF`,
		"the site asks for a password",
	} {
		if got := redact.Text(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func FuzzRedactURL(f *testing.F) {
	for _, seed := range []string{"https://shop.example/a", "/a;b", "x:y", "//h?p=1", "%"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, start string) {
		if strings.Contains(start, "s3cr3t") {
			return
		}
		if got := redact.URL(start + "?a=1&t=s3cr3t"); strings.Contains(got, "s3cr3t") {
			t.Errorf("redact.URL kept the secret: %q", got)
		}
	})
}

func TestRemoveDeletesOneTasksFolderAndNothingElse(t *testing.T) {
	store := newStore(t)
	save(t, store, sample("cart"))
	_, err := store.Save("t10", sample("cart"))
	check(t, errors.Join(err, store.Remove("t1"), store.Remove("t1")))
	for _, id := range []string{"", ".", "../evidence"} {
		if store.Remove(id) == nil {
			t.Errorf("%q was taken for a task's id", id)
		}
	}
	if left, err := os.ReadDir(store.Dir()); len(left) != 1 || left[0].Name() != "t10" {
		t.Errorf("left: %v, %v", left, err)
	}
}
