// Package reports has the shop's projections.
package reports

import (
	"github.com/baton/baton/examples/shop/household"
	"github.com/baton/baton/journal/projection"
)

// Day counts the bags that all households hold out of one day.
type Day struct {
	Bags int `json:"bags"`
}

// Bags has a row for each day, keyed by YYYY-MM-DD.
var Bags = projection.Define("bags-by-day", 1,
	projection.On(func(e household.Reserved) string { return e.Day }, func(d *Day, e household.Reserved) { d.Bags += e.Bags }),
	projection.On(func(e household.Released) string { return e.Day }, func(d *Day, e household.Released) { d.Bags -= e.Bags }),
)
