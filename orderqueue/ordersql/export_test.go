package ordersql

// InLine is how many updates wait for the leader.
func (s *Store) InLine() int {
	n, _ := s.writer.lineLength()
	return n
}
