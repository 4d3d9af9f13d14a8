// Package web holds the console, which is served from the binary.
package web

import "net/http"

// AssetPath is where the console's scripts and styles are served.
const AssetPath = "/console/"

// Serve answers a request for the console or one of its assets, and reports
// whether there is such a file.
func Serve(w http.ResponseWriter, r *http.Request) bool {
	if r.URL.Path != "/" {
		return false
	}
	http.Redirect(w, r, "/swagger/", http.StatusFound)
	return true
}
