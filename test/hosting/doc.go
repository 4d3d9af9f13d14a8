// Package hosting tests hfexpire against Redis as operators run it: restricted,
// encrypted, full, restarted, frozen, failed over and resharded. Every server is
// a real process on loopback.
//
// The soak runs only on demand:
//
//	SOAK=10m go test ./test/hosting -run Soak -v -timeout 20m
package hosting
