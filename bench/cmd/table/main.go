// Command table reads results as JSON lines and prints them as tables.
package main

import (
	"encoding/json"
	"errors"
	"flag"
	"io"
	"log"
	"os"

	"github.com/baton/baton/bench/report"
)

func main() {
	chart := flag.String("chart", "", "also draw the comparisons in this SVG `file`")
	flag.Parse()
	var results []report.Result
	for in := json.NewDecoder(os.Stdin); ; {
		var result report.Result
		if err := in.Decode(&result); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			log.Fatalf("read results: %v", err)
		}
		results = append(results, result)
	}
	if err := report.WriteTables(os.Stdout, results); err != nil {
		log.Fatal(err)
	}
	if *chart != "" {
		if err := os.WriteFile(*chart, report.Chart(results), 0o644); err != nil {
			log.Fatal(err)
		}
	}
}
