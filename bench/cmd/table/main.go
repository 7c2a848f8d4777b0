// Command table reads results as JSON lines and prints them as one table.
package main

import (
	"encoding/json"
	"errors"
	"io"
	"log"
	"os"

	"github.com/baton/baton/bench/report"
)

func main() {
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
	if err := report.WriteTable(os.Stdout, results); err != nil {
		log.Fatal(err)
	}
}
