package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/orderonce/orderonce/evidence"
	"github.com/orderonce/orderonce/trading/journal"
)

type evidenceCommand struct {
	ID     string `arg:"" help:"The task's id."`
	Output string `short:"o" help:"The file to write. The default is evidence-ID.html." placeholder:"FILE"`
}

func (c *evidenceCommand) Run(ctx context.Context, a *app) error {
	folder, err := evidence.Folder(c.ID)
	if err != nil {
		return err
	}
	known, err := a.indexedEvidence(ctx, c.ID)
	if err != nil {
		return err
	}
	if _, err := os.Stat(a.evidenceDir); err != nil { // Open would create it
		return fmt.Errorf("RAKUTEN_EVIDENCE_DIR: %w", err)
	}
	store, err := evidence.Open(a.evidenceDir)
	if err != nil {
		return err
	}
	var report bytes.Buffer
	problems, err := store.WriteReport(&report, c.ID, known...)
	if err != nil {
		return err
	}
	path := cmp.Or(c.Output, "evidence-"+folder+".html")
	// The pages show an address and more, so the file is for its owner alone.
	if err := os.WriteFile(path, report.Bytes(), 0o600); err != nil {
		return err
	}
	fmt.Fprintln(a.out, "Wrote", path)
	for _, problem := range problems {
		fmt.Fprintln(a.out, problem)
	}
	if len(problems) > 0 {
		return fmt.Errorf("the evidence of %s is not as it was saved", c.ID)
	}
	fmt.Fprintln(a.out, "Every file matches its digest.")
	return nil
}

// indexedEvidence returns the journal's digests, which vouch for the last step too.
func (a *app) indexedEvidence(ctx context.Context, taskID string) ([]evidence.Record, error) {
	stored, err := journal.OpenReadOnly(ctx, a.journalPath)
	if errors.Is(err, fs.ErrNotExist) {
		a.log.Warn("there is no journal, so a change to the last step, or its removal, would not show", "path", a.journalPath)
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("RAKUTEN_TRADING_DB_PATH: %w", err)
	}
	defer stored.Close()
	entry, _, err := stored.Entry(ctx, taskID)
	if err != nil {
		return nil, err
	}
	if entry.EvidenceRef == "" && !entry.EvidencePrunedAt.IsZero() {
		return nil, fmt.Errorf("the evidence of %s was pruned on %s", taskID, entry.EvidencePrunedAt.Format(time.DateOnly))
	}
	return stored.Evidence(ctx, taskID)
}
