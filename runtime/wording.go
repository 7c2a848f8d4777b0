package runtime

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// wording is a reason in words. Its pattern leaves out those that tend to differ between problems of one cause.
type wording struct {
	words   []string
	pattern string
}

func wordingOf(p Problem) wording {
	var w wording
	for rest := fmt.Sprintf("%.500s", p.Reason); rest != ""; {
		word := firstWord(rest)
		w.words, rest = append(w.words, word), rest[len(word):]
	}
	stream := p.Stream.String()
	pattern := slices.Clone(w.words)
	for i, word := range pattern {
		if strings.ContainsAny(word, `0123456789"@`) || word == p.Stream.ID || word == stream {
			pattern[i] = "0"
		}
	}
	w.pattern = strings.Join(pattern, "1") // No word of the pattern holds a 1.
	return w
}

// merge blanks the words in which another reason of the same pattern differs.
func (w wording) merge(other wording) {
	for i, word := range other.words {
		if w.words[i] != word {
			w.words[i] = "…"
		}
	}
}

// firstWord returns quoted text, a word that may have dots, dashes and the like inside it, or else one character.
func firstWord(text string) string {
	const joiners = "-./:@"
	if text[0] == '"' {
		if quoted, err := strconv.QuotedPrefix(text); err == nil {
			return quoted
		}
	}
	rest := strings.TrimLeftFunc(text, func(r rune) bool {
		return unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' || strings.ContainsRune(joiners, r)
	})
	if word := strings.TrimRight(text[:len(text)-len(rest)], joiners); word != "" {
		return word
	}
	_, size := utf8.DecodeRuneInString(text)
	return text[:size]
}
