package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/baton/baton/internal/fault"
)

// maxText bounds a JSON file, or one line of JSON Lines.
const maxText = 64 << 20

// open opens a file, or for "-", standard input. The size is unknownTotal unless it is a regular file.
func (s *session) open(path string) (_ io.ReadCloser, size int64, _ error) {
	if path == "-" {
		return io.NopCloser(s.Stdin), unknownTotal, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, 0, err
	}
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		return file, info.Size(), nil
	}
	return file, unknownTotal, nil
}

// decoded returns text as UTF-8. A byte-order mark names its encoding, and is dropped.
func decoded(from io.Reader) io.Reader {
	return transform.NewReader(from, unicode.BOMOverride(transform.Nop))
}

func (s *session) readText(path string) ([]byte, error) {
	file, _, err := s.open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(decoded(file), maxText+1))
	if len(text) > maxText {
		return nil, fault.TooLarge.Errorf("%s is larger than %d MiB", path, maxText>>20)
	}
	return text, err
}

// payload returns the JSON in an optional argument: the text itself, @FILE, or - for standard input.
func (s *session) payload(args []string) (text []byte, err error) {
	if len(args) == 0 {
		return []byte("{}"), nil
	}
	source := "the JSON argument"
	if path, isFile := strings.CutPrefix(args[0], "@"); !isFile && path != "-" {
		text = []byte(path)
	} else if text, err = s.readText(path); err != nil {
		return nil, err
	} else {
		source = sourceName(path)
	}
	if err := checkEncoding(text); err != nil {
		return nil, fault.Invalid.Errorf("%s: %w", source, err)
	}
	value := jsontext.Value(bytes.Clone(text))
	if err := value.Format(); err != nil {
		if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			source += fmt.Sprintf(", line %d", 1+bytes.Count(text[:min(int(syntax.ByteOffset), len(text))], []byte("\n")))
		}
		return nil, fault.Invalid.Errorf("%s: %s", source, explainJSON(err))
	}
	return value, nil
}

func sourceName(path string) string {
	if path == "-" {
		return "standard input"
	}
	return path
}

func checkEncoding(text []byte) error {
	if !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0 {
		return errors.New("this is not UTF-8 text: save it as UTF-8, or as UTF-16 with a byte-order mark")
	}
	return nil
}

func explainJSON(err error) string {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return "the JSON ends too early"
	}
	return "not valid JSON: " + strings.TrimPrefix(err.Error(), "jsontext: ")
}

func parseVersion(text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 {
		return 0, fault.Invalid.Errorf("%q is not a version: give a number from 1 up", text)
	}
	return n, nil
}
