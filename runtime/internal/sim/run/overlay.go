package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// edit replaces some text of a file in Go's standard library.
type edit struct{ file, old, new string }

// edits take chance and real time out of the runtime, in the simulator's own build. Its faketime tag does the rest:
// the clock stands still until every goroutine waits. With one processor and no garbage collection,
// goroutines then run in an order that depends on the seed alone.
func edits() []edit {
	return []edit{
		// As in WebAssembly, there is one thread, and nothing is preempted after a span of real time.
		{"runtime/proc.go", `const haveSysmon = GOARCH != "wasm"`, `const haveSysmon = false`},
		{"runtime/proc.go", "if GOARCH == \"wasm\" {\n\t\treturn // no threads", "if true {\n\t\treturn // no threads"},
		// Maps, select and math/rand draw from one fixed sequence.
		{"runtime/rand.go", "globalRand.state.Init(*seed)", "globalRand.state.Init([32]byte{})"},
		// IDs and keys come from another.
		{"crypto/internal/sysrand/rand.go", "var firstUse", "var fixed uint64\nvar firstUse"},
		{"crypto/internal/sysrand/rand.go", "if err := read(b);", "for i := range b {\nfixed = fixed*6364136223846793005 + 1\nb[i] = byte(fixed >> 56)\n}\nif err := error(nil);"},
		// Output is plain text, without the playground's time stamps.
		{"runtime/time_fake.go", "if !(fd == 1 || fd == 2) {", "if true {"},
		// This only saves time: a tick of the clock does not count the goroutines.
		{"runtime/proc.go", "grunning := 0\n\tforEachG(", "grunning := 1\n\t_ = ("},
	}
}

// writeOverlay writes the edited files to a directory, and returns the path for go build's -overlay flag.
func writeOverlay(goroot, dir string) (string, error) {
	replace := map[string]string{}
	for _, e := range edits() {
		original, edited := filepath.Join(goroot, "src", e.file), filepath.Join(dir, strings.ReplaceAll(e.file, "/", "-"))
		from := original
		if replace[original] != "" {
			from = edited
		}
		text, err := os.ReadFile(from)
		if err != nil {
			return "", err
		} else if !strings.Contains(string(text), e.old) {
			return "", fmt.Errorf("%s does not have %q: this release of Go needs other edits", original, e.old)
		}
		if err := os.WriteFile(edited, []byte(strings.ReplaceAll(string(text), e.old, e.new)), 0o600); err != nil {
			return "", err
		}
		replace[original] = edited
	}
	text, err := json.Marshal(struct{ Replace map[string]string }{replace})
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, "overlay.json")
	return path, os.WriteFile(path, text, 0o600)
}
