package evidence

import (
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"path"
	"strings"
)

//go:embed report.html
var reportHTML string

type reportView struct {
	TaskID   string
	Problems []Problem
	// Anchored is true when a record from elsewhere confirms the last step.
	Anchored bool
	Steps    []stepView
}

type stepView struct {
	Saved
	Title        string
	Problems     []Problem
	Screenshot   template.URL
	Text, Source string
}

// WriteReport checks a task's evidence as [Store.Verify] does, and writes one
// HTML document with the result, and the steps and screenshots in order. Saved
// pages appear in it only as text, so opening it runs no script and makes no
// request. It shows what the pages showed: keep it as private as they are.
func (s *Store) WriteReport(w io.Writer, taskID string, known ...Record) ([]Problem, error) {
	a, err := s.audit(taskID, known)
	if err != nil {
		return nil, err
	}
	view := reportView{TaskID: taskID, Problems: a.problems}
	for _, saved := range a.steps {
		view.Steps = append(view.Steps, viewOf(saved, a.problems))
	}
	for _, record := range known {
		view.Anchored = view.Anchored || len(a.steps) > 0 && record.Ref == a.steps[len(a.steps)-1].Ref
	}
	page, err := template.New("report").Parse(reportHTML)
	if err == nil {
		err = page.Execute(w, view)
	}
	if err != nil {
		return nil, fmt.Errorf("evidence: write the report: %w", err)
	}
	return a.problems, nil
}

func viewOf(saved Saved, problems []Problem) stepView {
	source := decodePage(saved.Page.HTML)
	view := stepView{Saved: saved, Title: path.Base(saved.Ref), Source: source, Text: visibleText(source)}
	if len(saved.Page.PNG) > 0 {
		view.Screenshot = template.URL("data:image/png;base64," + base64.StdEncoding.EncodeToString(saved.Page.PNG))
	}
	for _, problem := range problems {
		if strings.HasPrefix(problem.File, saved.Ref+".") {
			view.Problems = append(view.Problems, problem)
		}
	}
	return view
}
