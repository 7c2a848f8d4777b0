package schemalock

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const preamble = `# What this app stores. runtimetest.LockSchema keeps this file current, and fails on a breaking change.
# Commit it. To accept a change to something that no store holds, delete its lines.
`

var (
	headingLine = regexp.MustCompile(`^((?:message|entity|process|call|projection)(?: [\w.-]+)+): (.+)$`)
	fieldLine   = regexp.MustCompile(`^\s+("(?:[^"\\]|\\.)*"|[^\s":]+): (.+)$`)
	description = regexp.MustCompile(`^([^,]+)(?:, named (\w+))?(, required)?(, removed)?(?:, default (".*"))?$`)
	plainPath   = regexp.MustCompile(`^[\w\[{][\w.\[\]{}-]*$`)
)

// String returns the text of a lock file.
func (s Schema) String() string {
	var text strings.Builder
	text.WriteString(preamble)
	for _, heading := range slices.Sorted(maps.Keys(s)) {
		fmt.Fprintf(&text, "\n%s: %s\n", heading, s[heading]["$"])
		for _, path := range slices.Sorted(maps.Keys(s[heading]))[1:] { // "$" is the first.
			fmt.Fprintf(&text, "  %s: %s\n", writePath(path), s[heading][path])
		}
	}
	return text.String()
}

func writePath(path string) string {
	if short := strings.TrimPrefix(path[1:], "."); plainPath.MatchString(short) && readPath(short) == path {
		return short
	}
	return strconv.Quote(path)
}

func readPath(text string) string {
	if path, err := strconv.Unquote(text); err == nil {
		return path
	} else if text[0] == '[' || text[0] == '{' {
		return "$" + text
	}
	return "$." + text
}

func (f Field) String() string {
	text := f.Kind
	if f.Name != "" {
		text += ", named " + f.Name
	}
	if f.Required {
		text += ", required"
	}
	if f.Removed {
		text += ", removed"
	}
	if f.Default != "" {
		text += ", default " + strconv.Quote(f.Default)
	}
	return text
}

// Parse reads the text of a lock file.
func Parse(text string) (Schema, error) {
	s := Schema{}
	var fields Fields
	for i, line := range strings.Split(text, "\n") {
		line = strings.TrimRight(line, " \t\r")
		ok := line == "" || strings.HasPrefix(strings.TrimSpace(line), "#")
		if m := headingLine.FindStringSubmatch(line); !ok && m != nil && s[m[1]] == nil {
			fields = Fields{}
			s[m[1]], ok = fields, fields.parse("$", m[2])
		} else if m := fieldLine.FindStringSubmatch(line); !ok && m != nil && fields != nil {
			ok = fields.parse(readPath(m[1]), m[2])
		}
		if !ok {
			return nil, fmt.Errorf("line %d is no heading or field, or repeats one: %.100q", i+1, line)
		}
	}
	return s, nil
}

func (fields Fields) parse(path, text string) (ok bool) {
	m := description.FindStringSubmatch(text)
	if _, repeated := fields[path]; m == nil || repeated || !strings.HasPrefix(path, "$") {
		return false
	}
	var f Field
	fallback, err := strconv.Unquote(cmp.Or(m[5], `""`))
	f.Kind, f.Name, f.Required, f.Removed, f.Default = m[1], m[2], m[3] != "", m[4] != "", fallback
	fields[path] = f
	return err == nil
}
