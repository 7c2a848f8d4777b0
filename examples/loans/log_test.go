package main

import (
	"bytes"
	"compress/gzip"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

const plain = `case,activity,lifecycle,time,amount
7,A_SUBMITTED,COMPLETE,2030-01-02T10:00:00.5+01:00,500
7,A_DECLINED,COMPLETE,2030-01-03T10:00:00+01:00,500
`

func edited(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(plain) }

func zipped(t *testing.T) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, err := w.Write([]byte(plain))
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return out.String()
}

func TestALogReadsTheSameHoweverItWasSaved(t *testing.T) {
	want := []row{
		{"7", submitted, "COMPLETE", time.Date(2030, 1, 2, 9, 0, 0, 5e8, time.UTC), "500"},
		{"7", declined, "COMPLETE", time.Date(2030, 1, 3, 9, 0, 0, 0, time.UTC), "500"},
	}
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	require.NoError(t, err)
	for name, text := range map[string]string{
		"plain": plain, "gzip": zipped(t), "BOM": "\ufeff" + plain, "UTF-16": wide, "no last line end": strings.TrimSpace(plain),
		"CRLF": edited("\n", "\r\n"), "blank lines": edited("\n", "\n\n , ,,,\n"), "title": "Loans \"2030\"\n\n" + plain,
		"semicolons": edited(",", ";", ".5", ",5"), "tabs": edited(",", "\t"), "padding": edited(",", " , "),
		"trailing separator": edited("\n", ",\n"), "quotes": edited("7,", `"7",`, "case", `"case"`),
		"header case": edited("case", "Case", "time", "TIME"), "reordered": edited("case,", "", "7,", "", "amount", "amount,case", "500", "500,7"),
		"space in the time": edited("T10", " 10", "+01:00", " +0100"), "UTC": edited("T10", "t09", "+01:00", "z"), "no offset": edited("+01:00", ""),
	} {
		got, err := readLog(strings.NewReader(text), time.FixedZone("", 3600))
		require.NoError(t, err, name)
		require.Equal(t, want, got, name)
	}
}

func TestABadLogIsRefusedWithItsLine(t *testing.T) {
	for want, text := range map[string]string{
		"line 1: the file must be":             "",
		"header naming the columns":            edited("time", "when"),
		`line 1: two columns are named "time"`: edited("amount", "time"),
		"line 1 ends in a carriage return":     edited("\n", "\r"),
		"line 2: it has 6 fields":              edited("500", "5,00"),
		"line 3: it has 4 fields":              edited("A_DECLINED,", ""),
		"line 2: the case is empty":            edited("7,", ","),
		"line 3: the activity is empty":        edited("A_DECLINED", ""),
		"line 2: the case is longer":           edited("7,", strings.Repeat("7", 513)+","),
		`line 2: the case "\xe9" is not UTF-8`: edited("7,", "\xe9,"),
		`line 2: the case "\x1b" holds`:        edited("7,", "\x1b,"),
		`line 2: the amount "much"`:            edited("500", "much"),
		"line 3: extraneous or missing":        edited("A_DECLINED", `"A_DECLINED`),
		"has no offset":                        edited("+01:00", ""),
		`line 2: the time "02/01/2030`:         edited("2030-01-02T", "02/01/2030 "),
		`line 3: the time "2030-02-30`:         edited("01-03", "02-30"),
		"outside the years":                    edited("2030", "9999"),
		"line 6: its time":                     "Title\n" + edited("\n", "\n\n", "01-03", "01-01"),
		"unexpected EOF":                       zipped(t)[:len(zipped(t))-4],
	} {
		_, err := readLog(strings.NewReader(text), nil)
		require.ErrorContains(t, err, want)
	}
}
