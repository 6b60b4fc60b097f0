package orderqueue

// A deleted event or alert leaves a zero value in its place, so its number stays taken.

func (m *memoryData) PrunedThrough() (int64, error) { return m.prunedThrough, nil }

func (m *memoryData) AlertEvents(a Alert) (events []Event, err error) {
	for _, e := range m.events {
		if e.Data.Alert != nil && e.Data.Alert.ID == a.ID {
			events = append(events, e)
		}
	}
	return events, nil
}

func (m *memoryData) ReplaceEvents(events []Event) error {
	for _, e := range events {
		if has(m.events, e.Seq) && m.events[e.Seq-1].Seq != 0 {
			setItem(m, &m.events, e.Seq, e)
		}
	}
	return nil
}

func (m *memoryData) DropCopies(string) error { return nil }

func (m *memoryData) DeleteEvents(seqs []int64) error {
	for _, seq := range seqs {
		if has(m.events, seq) {
			setItem(m, &m.events, seq, Event{})
			set(m, &m.prunedThrough, max(m.prunedThrough, seq))
		}
	}
	return nil
}

func (m *memoryData) DeleteAlerts(ids []int64) error {
	for _, id := range ids {
		if has(m.alerts, id) {
			setItem(m, &m.alerts, id, Alert{})
		}
	}
	return nil
}

func (m *memoryData) DeleteWorker(id string) error {
	setKey(m, m.workers, id, Worker{}, false)
	return nil
}

func has[T any](items []T, number int64) bool { return number > 0 && number <= int64(len(items)) }
