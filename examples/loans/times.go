package main

import (
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // For --zone on a machine that has no zone files.
)

// A log's times must fit in what a node stores, with room for its timers.
const firstYear, lastYear = 1970, 2199

// timeParser reads times that put the year first. It guesses neither the order of day and month, nor a zone.
type timeParser struct {
	zone          *time.Location
	offset, local []string // Layouts. Each also takes a fraction after the seconds.
}

func newTimeParser(zone *time.Location) timeParser {
	p := timeParser{zone: zone}
	for _, date := range []string{"2006-1-2T", "2006-1-2 ", "2006/1/2 "} {
		for _, clock := range []string{"15:04:05", "15:04"} {
			p.local = append(p.local, date+clock)
			for _, offset := range []string{"Z07:00", "Z0700", "Z07", " Z07:00", " Z0700", " UTC"} {
				p.offset = append(p.offset, date+clock+offset)
			}
		}
	}
	return p
}

func (p timeParser) parse(text string) (time.Time, error) {
	t, ok := parseAny(p.offset, text, time.UTC)
	if !ok && p.zone != nil {
		t, ok = parseAny(p.local, text, p.zone)
	}
	if !ok {
		if _, local := parseAny(p.local, text, time.UTC); local {
			return t, fmt.Errorf("the time %q has no offset: add one, or name its zone, as in --zone Europe/Amsterdam", text)
		}
		return t, fmt.Errorf("the time %.60q is not a valid time such as 2012-02-13T08:00:00+01:00", text)
	}
	if t.Year() < firstYear || t.Year() > lastYear {
		return t, fmt.Errorf("the time %q is outside the years %d to %d", text, firstYear, lastYear)
	}
	return t, nil
}

func parseAny(layouts []string, text string, zone *time.Location) (time.Time, bool) {
	for _, layout := range layouts {
		if t, err := time.ParseInLocation(layout, strings.ToUpper(text), zone); err == nil {
			return t.UTC(), true
		}
	}
	return time.Time{}, false
}
