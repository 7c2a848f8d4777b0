// Package nanos converts between times and the Unix nanoseconds that Baton stores.
// Times outside the years 1678 to 2262 saturate, so that "never" does not wrap round to the past.
package nanos

import (
	"math"
	"time"
)

// Never is later than any time that a clock will show.
const Never int64 = math.MaxInt64

// Of returns t as Unix nanoseconds.
func Of(t time.Time) int64 { return int64(t.Sub(time.Unix(0, 0))) }

// Time returns the UTC time of n.
func Time(n int64) time.Time { return time.Unix(0, n).UTC() }

// Optional is Time for a field in which zero means unset.
func Optional(n int64) time.Time {
	if n == 0 {
		return time.Time{}
	}
	return Time(n)
}

// Add returns n + d.
func Add(n int64, d time.Duration) int64 { return Of(Time(n).Add(d)) }
