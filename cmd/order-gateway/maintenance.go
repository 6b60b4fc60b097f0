package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/ordersql"
	"github.com/orderonce/orderonce/orderqueue/ordersql/postgres"
)

const afterRestore = `The gateway is paused. Every task that had not succeeded or been cancelled now needs a person,
because it may have run after the backup was taken. Check each on the site, resolve it, then resume.`

type backupCommand struct {
	File string `arg:"" help:"The file to write. It must not exist."`
}

func (c backupCommand) Run(in *invocation) error {
	if in.database.url != "" {
		in.source.Failf("RAKUTEN_GATEWAY_DB_URL", "is set, and backup is for SQLite; use pg_dump")
	}
	if err := in.checkSettings(); err != nil {
		return err
	}
	if err := ordersql.Backup(in.ctx, in.database.path, c.File); err != nil {
		return err
	}
	fmt.Fprintf(in.stdout, "Backed up %s to %s.\n", in.database, c.File)
	return nil
}

type restoreCommand struct {
	File string `arg:"" help:"A file that backup wrote."`
}

func (c restoreCommand) Run(in *invocation) error {
	if in.database.url != "" {
		in.source.Failf("RAKUTEN_GATEWAY_DB_URL", "is set, and restore is for SQLite; use pg_restore, then mark-restored before any gateway starts")
	}
	if err := in.checkSettings(); err != nil {
		return err
	}
	restored, err := ordersql.Restore(in.ctx, c.File, in.database.path)
	if err != nil {
		return err
	}
	fmt.Fprintf(in.stdout, "Restored %s from %s.\n", in.database, c.File)
	if restored.Previous != "" {
		fmt.Fprintf(in.stdout, "The database that it replaced is kept as %s.\n", restored.Previous)
	}
	fmt.Fprintln(in.stdout, afterRestore)
	switch {
	case !restored.Compared:
		fmt.Fprintln(in.stdout, "Tasks submitted after the backup are unknown here. Check the site before any is submitted again.")
	case len(restored.Lost) > 0:
		fmt.Fprintln(in.stdout, "These tasks are newer than the backup, and now unknown here. Check the site before any is submitted again:")
		for _, id := range restored.Lost {
			fmt.Fprintln(in.stdout, " ", id)
		}
	}
	return nil
}

type markRestoredCommand struct{}

func (markRestoredCommand) Run(in *invocation) error {
	if err := in.checkSettings(); err != nil {
		return err
	}
	// Marking a new, empty file would leave the restored one to serve unmarked.
	if _, err := os.Stat(in.database.path); err != nil && in.database.url == "" {
		return fmt.Errorf("RAKUTEN_GATEWAY_DB_PATH: %w", err)
	}
	store, err := in.database.open(in.ctx)
	if err != nil {
		return err
	}
	if err := errors.Join(markRestored(in.ctx, store), store.Close()); err != nil {
		return fmt.Errorf("%s: %w", in.database, err)
	}
	fmt.Fprintf(in.stdout, "Marked %s as restored.\n%s\n", in.database, afterRestore)
	return nil
}

// markRestored fails for a database without tasks. Opening makes the tables, so
// a wrong database or schema would otherwise pass for the restored one.
func markRestored(ctx context.Context, s store) error {
	if err := s.MarkRestored(ctx); err != nil {
		return err
	}
	queue, err := orderqueue.New(s, orderqueue.Config{})
	if err != nil {
		return err
	}
	tasks, err := queue.List(ctx, orderqueue.Filter{Paging: orderqueue.Paging{Limit: 1}})
	if err == nil && tasks.Total == 0 {
		return errors.New("it is now paused, but holds no task. Unless the backup had none, this is not the restored database: " +
			"correct the setting, and run mark-restored again before any gateway starts")
	}
	return err
}

type copyCommand struct{}

func (copyCommand) Run(in *invocation) error {
	if in.database.url == "" {
		in.source.Failf("RAKUTEN_GATEWAY_DB_URL", "is required: it names the empty database to copy into")
	}
	if err := in.checkSettings(); err != nil {
		return err
	}
	rows, err := postgres.Copy(in.ctx, in.database.path, in.database.url)
	if err != nil {
		return err
	}
	for _, table := range slices.Sorted(maps.Keys(rows)) {
		fmt.Fprintf(in.stdout, "%10d  %s\n", rows[table], table)
	}
	fmt.Fprintf(in.stdout, "Copied %s to PostgreSQL. The file is left paused: never serve from it again.\n", in.database.path)
	return nil
}
