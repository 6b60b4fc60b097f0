package orderqueue

// withinBytes ends a page with the item that fills it. For a limit of 0 it keeps all.
func withinBytes[T any](items []T, limit int, size func(*T) int) []T {
	for i, sum := 0, 0; limit > 0 && i < len(items); i++ {
		sum += size(&items[i])
		if sum >= limit {
			return items[:i+1]
		}
	}
	return items
}

// fixedBytes stands for the ids, times and flags of a task or an event.
const fixedBytes = 200

func (r *Record) size() int {
	size := fixedBytes + len(r.Intent) + len(r.Result) + len(r.Detail) + metadataSize(r.Metadata)
	for i := range r.Reports {
		size += len(r.Reports[i].Detail)
	}
	return size
}

func (e *Event) size() int {
	size := fixedBytes
	if t := e.Data.Task; t != nil {
		size += len(t.Result) + len(t.Detail) + metadataSize(t.Metadata)
	}
	if r := e.Data.Report; r != nil {
		size += len(r.Result) + len(r.Detail)
	}
	if a := e.Data.Alert; a != nil {
		size += len(a.Message)
	}
	return size
}

func metadataSize(metadata map[string]string) (size int) {
	for key, value := range metadata {
		size += len(key) + len(value)
	}
	return size
}
