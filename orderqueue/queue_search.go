package orderqueue

import (
	"context"
	"strings"

	"github.com/orderonce/orderonce/internal/ids"
)

// SearchByID returns the tasks that match f and have part in their id, in any
// letter case, newest first. No index serves it, so it is for people and not for
// programs. To page, use f.Before. f.Offset and f.MaxBytes do not change the result.
func (q *Queue) SearchByID(ctx context.Context, part string, f Filter) ([]Task, error) {
	if err := f.prepare(); err != nil {
		return nil, err
	}
	if ids.Check("part", part) != nil && ids.Check("part", "a"+part) != nil {
		return nil, nil // no id can hold it
	}
	query := TaskQuery{Filter: f, IDContains: strings.ToLower(part)}
	query.Offset, query.NoTotal = 0, false
	var found []Task
	for {
		page, err := q.list(ctx, query, "")
		if err != nil {
			return nil, err
		}
		for _, task := range page.Items {
			if len(found) < f.Limit && idContains(task.ID, query.IDContains) {
				found = append(found, task)
			}
		}
		if len(page.Items) == 0 || len(page.Items) == page.Total || len(found) == f.Limit {
			return found, nil
		}
		query.Before = page.Items[len(page.Items)-1].Seq
	}
}

func idContains(id, lowerPart string) bool { return strings.Contains(strings.ToLower(id), lowerPart) }
