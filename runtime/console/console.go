// Package console is Baton's web console, embedded in the binary.
//
// It is static files. All that it shows and does goes through the HTTP API, under that API's tokens and limits.
// Give Handler to httpapi as Options.Console, and it is served at the API's root, under whatever prefix that has.
package console

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"time"
)

//go:embed ui
var ui embed.FS

// policy lets the page load only its own files and call only its own origin. With no trusted type allowed,
// the browser refuses every way of turning text into markup or code.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// file is one answer.
type file struct {
	media, caching string
	content        []byte
}

// files serves each file under its path.
type files map[string]file

// Handler returns the console's page and files, for httpapi.Options.Console.
func Handler() http.Handler {
	names, _ := fs.Glob(ui, "ui/*/*") // The pattern is valid.
	media := map[string]string{".js": "text/javascript; charset=utf-8", ".css": "text/css; charset=utf-8", ".svg": "image/svg+xml"}
	tags := map[string]string{".js": "modulepreload", ".css": "stylesheet", ".svg": "icon"}
	root, all := "console/"+fingerprint(names), files{}
	var links strings.Builder
	for _, name := range names {
		url, ext := root+strings.TrimPrefix(name, "ui"), path.Ext(name)
		all["/"+url] = file{media[ext], "max-age=31536000, immutable", embedded(name)}
		fmt.Fprintf(&links, "<link rel=%q href=%q>\n", tags[ext], url)
	}
	page := strings.NewReplacer("{links}\n", links.String(), "{root}", root).Replace(string(embedded("ui/index.html")))
	all["/"] = file{"text/html; charset=utf-8", "no-store", []byte(page)}
	return all
}

func embedded(name string) []byte {
	content, _ := ui.ReadFile(name) // It is in the binary.
	return content
}

// fingerprint changes with any file, so that a browser can keep them all for good.
func fingerprint(names []string) string {
	sum := sha256.New()
	for _, name := range names {
		fmt.Fprintf(sum, "%s\n%s\n", name, embedded(name))
	}
	return hex.EncodeToString(sum.Sum(nil)[:6])
}

func (all files) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f, found := all[r.URL.Path]
	if !found {
		http.Error(w, "This build of the console has no such file. Load the page again.", http.StatusNotFound)
		return
	}
	header := w.Header()
	header.Set("Content-Type", f.media)
	header.Set("Cache-Control", f.caching)
	header.Set("Content-Security-Policy", policy)
	header.Set("Cross-Origin-Opener-Policy", "same-origin")
	header.Set("Referrer-Policy", "no-referrer")
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(f.content))
}
