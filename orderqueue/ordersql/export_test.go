package ordersql

import "time"

// GuessAlways makes the store guess whenever it can, however often it is wrong.
func (s *Store) GuessAlways() *Store {
	g := &s.writer.guesser
	g.minCallers, g.maxAge, g.afterSurprise, g.afterMiss = 0, time.Hour, 0, 0
	return s
}

// InLine is how many updates wait for the leader.
func (s *Store) InLine() int {
	n, _ := s.writer.lineLength()
	return n
}
