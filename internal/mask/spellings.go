package mask

import "slices"

// Spellings are all the forms of its secrets that the set looks for. With them, masking can outlast a process.
func (s *Set) Spellings() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clip(s.spellings)
}

// AddSpellings adds what another set's [Set.Spellings] returned.
func (s *Set) AddSpellings(spellings []string) { s.add(spellings) }
