package billing

import "time"

// calendar is when a subscription is billed.
type calendar struct {
	Anchor time.Time
	Zone   string
	// Cycle counts the invoices so far.
	Cycle int
}

func (c Subscribe) check() error {
	if _, err := time.LoadLocation(c.Zone); err != nil || c.Zone == "" || c.Zone == "Local" {
		return ErrZone
	}
	if c.Cents < 1 {
		return ErrPrice
	}
	return nil
}

// cycleStart returns local midnight on the anchor's day, some months on, or on the last day of a shorter month.
// It counts from the anchor and not from the cycle before, so the 31st comes back after February.
func cycleStart(anchor time.Time, zone string, cycle int) time.Time {
	location, err := time.LoadLocation(zone)
	if err != nil {
		panic(err) // Subscribe has checked the zone. If this build lacks it, the instance parks.
	}
	year, month, day := anchor.In(location).Date()
	month += time.Month(cycle)
	day = min(day, time.Date(year, month+1, 0, 0, 0, 0, 0, time.UTC).Day())
	start := time.Date(year, month, day, 0, 0, 0, 0, location)
	if start.Day() != day { // Daylight saving skips this midnight.
		_, start = start.ZoneBounds()
	}
	return start
}
