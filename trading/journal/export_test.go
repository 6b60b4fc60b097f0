package journal

import "context"

// NeverWait makes a busy database fail a commit at once, and not after ten seconds.
func NeverWait(ctx context.Context, j *Journal) error {
	j.db.SetMaxOpenConns(1)
	_, err := j.db.ExecContext(ctx, "PRAGMA busy_timeout = 0")
	return err
}
