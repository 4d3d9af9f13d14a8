package service

import (
	"slices"
	"strings"

	"github.com/hfexpire/hfexpire/api"
)

// A Scope is what a caller may do. The zero value is full access.
type Scope struct {
	ReadOnly bool
	// Prefixes, if there are any, limit it to hashes whose names start with one.
	Prefixes []string
}

func (s Scope) covers(hash string) bool {
	return len(s.Prefixes) == 0 || slices.ContainsFunc(s.Prefixes, func(prefix string) bool { return strings.HasPrefix(hash, prefix) })
}

// narrowed returns the scope for those of its hashes that start with prefix,
// and false if there can be none.
func (s Scope) narrowed(prefix string) (Scope, bool) {
	if s.covers(prefix) {
		return Scope{Prefixes: []string{prefix}}, true
	}
	longer := slices.DeleteFunc(slices.Clone(s.Prefixes), func(own string) bool { return !strings.HasPrefix(own, prefix) })
	return Scope{Prefixes: longer}, len(longer) > 0
}

type access bool

const (
	reading access = false
	writing access = true
)

// admit checks the name of a hash, and that the caller may use it.
func (s *Service) admit(scope Scope, hash string, a access) error {
	switch {
	case a == writing && scope.ReadOnly:
		return Errorf(api.Forbidden, "this token is read-only")
	case len(hash) > api.MaxNameBytes:
		return errLongName("key", hash)
	case !scope.covers(hash):
		return errOutOfScope(scope)
	case s.store.Reserved(hash):
		return invalid("key %q starts with the prefix that is reserved for bookkeeping; choose another name", hash)
	}
	return nil
}

func errOutOfScope(scope Scope) error {
	return Errorf(api.Forbidden, "this token is limited to hashes that start with %q", scope.Prefixes)
}

func checkFieldName(name string) error {
	if len(name) > api.MaxNameBytes {
		return errLongName("field", name)
	}
	return nil
}

func errLongName(member, name string) error {
	return Errorf(api.TooLarge, "%s is %d bytes long; a name can have %d", member, len(name), api.MaxNameBytes)
}
