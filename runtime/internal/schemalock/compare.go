package schemalock

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Update returns what the lock should hold for the present schema, and each breaking change with its remedy.
func Update(locked, now Schema) (next Schema, breaks []string) {
	next = maps.Clone(now)
	for _, heading := range slices.Sorted(maps.Keys(locked)) {
		switch kind := kindOf(heading); {
		case kind == entity: // Its state is rebuilt from events.
		case now[heading] == nil && kind == message:
			breaks = append(breaks, heading+": it is gone from the app, and has no upcast.\n"+
				"  If it has a new name, add messages.Rename. If it has a new form, keep the old type and add messages.Upcast.")
		case now[heading] == nil: // Open refuses a build that lacks a version or a call which is still needed.
		default:
			c := comparison{was: locked[heading], now: now[heading], keepsAll: kind == process || kind == projection, fixed: kind == projection}
			if changes := c.breaks(); len(changes) > 0 {
				breaks = append(breaks, heading+": "+strings.Join(changes, "; ")+".\n  "+remedy(kind))
			}
			next[heading] = c.withRemoved()
		}
	}
	return next, breaks
}

func remedy(kind string) string {
	switch kind {
	case message:
		return "Restore it, define the new form as a type with a new name, and add messages.Upcast. A json tag keeps a field's stored name."
	case process:
		return "Restore it, and make the change in a new version with a takeover plan."
	case projection:
		return "Restore it, and make the change in a new version of the projection."
	}
	return "Restore it, since open calls and histories hold the old form, and make the change in a call with a new name."
}

// comparison is one type, as it is locked and as it is now.
type comparison struct {
	was, now Fields
	// keepsAll is set for a type that is read, changed and stored again, so that a removed field is lost.
	keepsAll bool
	// fixed is set for a row, whose added field would lack what earlier events would have put there.
	fixed bool
}

func (c comparison) breaks() (changes []string) {
	var retyped []string
	for _, path := range slices.Sorted(maps.Keys(c.was)) {
		if slices.ContainsFunc(retyped, func(outer string) bool { return c.within(path, outer) }) {
			continue
		}
		if change := c.change(path); change != "" {
			changes, retyped = append(changes, c.was.label(path)+" "+change), append(retyped, path)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(c.now)) {
		if c.now[path].Required && (!c.was[path].Required || c.was[path].Removed) && c.storedValuesReach(c.now.parent(path)) {
			changes = append(changes, c.now.label(path)+" is newly required, and stored messages may lack it")
		} else if c.fixed && !c.was.has(path) && c.was.has(c.now.parent(path)) {
			changes = append(changes, c.now.label(path)+" is new")
		}
	}
	return changes
}

func (c comparison) within(path, outer string) bool {
	for path != "" && path != outer {
		path = c.was.parent(path)
	}
	return path != ""
}

// change says what is wrong with how a locked field is now, or returns "".
func (c comparison) change(path string) string {
	was, now := c.was[path], c.now[path]
	switch {
	case !c.now.has(path):
		return c.removal(path)
	case !widens(was.Kind, now.Kind):
		return fmt.Sprintf("was %s and is %s", was.Kind, now.Kind)
	case was.Name != now.Name:
		return "is renamed to " + now.Name
	case was.Default != now.Default && !was.Removed:
		return fmt.Sprintf("had the default %s and has %s, which changes what stored values mean", shown(was.Default), shown(now.Default))
	}
	return ""
}

func shown(fallback string) string {
	if fallback == "" {
		return "zero"
	}
	return strconv.Quote(fallback)
}

func (c comparison) removal(path string) string {
	was := c.was[path]
	if !c.was.has(path) || !c.now.has(c.was.parent(path)) {
		return ""
	} else if was.Kind == "personal" && strings.HasSuffix(path, "{personal}") {
		return "is gone, and stored values are still encrypted"
	}
	for _, other := range slices.Sorted(maps.Keys(c.now)) {
		_, known := c.was[other]
		// A protobuf field is known by its number, so only its own name under another number is suspect.
		if same := c.now[other].Name == was.Name || strings.TrimSuffix(other, "[]") == strings.TrimSuffix(path, "[]"); !known && same && !c.keepsAll {
			return fmt.Sprintf("is gone and %s is new, which looks like a rename (if they are unrelated, remove the one and run this test before you add the other)", c.now.label(other))
		}
	}
	if c.keepsAll {
		return "is gone"
	} else if was.Required {
		return "is gone, and earlier builds require it (take the mark off, deploy, and then remove the field)"
	}
	return ""
}

// storedValuesReach reports whether a value that is stored already can have something at a path, once it is decoded.
func (c comparison) storedValuesReach(path string) bool {
	for ; path != ""; path = c.now.parent(path) {
		if _, known := c.was[path]; known {
			return true
		} else if c.now[path].Optional {
			return false
		}
	}
	return true
}

func (c comparison) withRemoved() Fields {
	fields := maps.Clone(c.now)
	for path, f := range c.was {
		if !c.now.has(path) {
			f.Removed, f.Required = true, false
			fields[path] = f
		}
	}
	return fields
}

// widens reports whether every value of one kind is read exactly as one of another.
func widens(was, now string) bool {
	wasClass, wasBits := numeric(was)
	nowClass, nowBits := numeric(now)
	switch {
	case was == now:
		return true
	case wasBits == 0 || nowBits <= wasBits:
		return false
	}
	return wasClass == nowClass && wasClass != "fixed" && wasClass != "sfixed" || wasClass == "uint" && nowClass == "int"
}

// numeric splits a kind such as "int32". The bits are zero for any other kind.
func numeric(kind string) (class string, bits int) {
	class = strings.TrimRight(kind, "0123456789")
	bits, _ = strconv.Atoi(cmp.Or(kind[len(class):], "0"))
	return class, bits
}
