package embedded

// WearOut counts as many writes as one miniredis is to get. The function that it
// returns reports whether that one has been replaced.
func (s *Server) WearOut() (replaced func() bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	worn := s.database
	worn.writes += writesPerDatabase
	return func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		return s.database != worn
	}
}
