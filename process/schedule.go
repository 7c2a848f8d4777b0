package process

import (
	"errors"
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // Schedules must work in a container that has no zone files.

	"github.com/robfig/cron/v3"

	"github.com/baton/baton/internal/machine"
	"github.com/baton/baton/messages"
)

// Schedule sends a command at set times, usually to start a process. Add it to the app.
type Schedule struct{ machine *machine.Schedule }

// NewSchedule returns a schedule. The times are five cron fields (minute, hour, day, month, weekday), or a word
// such as "@daily", in an IANA zone such as "Europe/Berlin". For each, run gives the receiver's ID and the command.
//
// A time that daylight saving skips runs as much later as the clocks moved, and one that it repeats runs once.
// A schedule that runs in every hour follows real time instead. After downtime only the latest missed time runs.
func NewSchedule[C any](name, times, zone string, run func(at time.Time) (id string, command C)) *Schedule {
	s := &machine.Schedule{Name: name, Spec: times + " in " + zone}
	var typeErr error
	s.Type, typeErr = messages.MessageType[C]()
	location, timesErr := loadZone(zone)
	if timesErr == nil {
		s.Next, timesErr = parseTimes(times, location)
		s.Command = func(at time.Time) (string, any) { return run(at.In(location)) }
	}
	if run == nil {
		s.Faults = append(s.Faults, errors.New("its function is nil"))
	}
	for _, err := range []error{typeErr, timesErr} {
		if err != nil {
			s.Faults = append(s.Faults, err)
		}
	}
	return &Schedule{s}
}

// CatchUp returns the schedule with every time that was missed during downtime run afterwards, in order.
func (s *Schedule) CatchUp() *Schedule {
	m := *s.machine
	m.CatchUp = true
	return &Schedule{&m}
}

// Describe implements messages.Definition.
func (s *Schedule) Describe() string { return "schedule " + s.machine.Name }

// Machine is what the runtime drives.
func (s *Schedule) Machine() *machine.Schedule { return s.machine }

func loadZone(zone string) (*time.Location, error) {
	location, err := time.LoadLocation(zone)
	if err != nil || zone == "" || zone == "Local" {
		return nil, fmt.Errorf("%q is not a time zone: name one such as \"Europe/Berlin\" or \"UTC\"", zone)
	}
	return location, nil
}

func parseTimes(times string, zone *time.Location) (func(time.Time) time.Time, error) {
	if strings.Contains(times, "TZ=") {
		return nil, fmt.Errorf("%q names a zone: pass the zone on its own", times)
	}
	parsed, err := cron.ParseStandard(strings.TrimSpace(times))
	if err != nil {
		return nil, fmt.Errorf("%q is not a cron expression: %w", times, err)
	}
	spec, ok := parsed.(*cron.SpecSchedule)
	if !ok {
		return nil, fmt.Errorf("%q is an interval: use cron fields, or a timer", times)
	}
	if spec.Location = time.UTC; spec.Next(time.Date(2023, 1, 1, 0, 0, 0, 0, time.UTC)).IsZero() {
		return nil, fmt.Errorf("%q names a day that never comes", times)
	}
	if everyHour := uint64(1<<24 - 1); spec.Hour&everyHour == everyHour {
		spec.Location = zone
		return spec.Next, nil
	}
	// The library leaves out skipped times and doubles repeated ones. So it only counts wall-clock times, as if
	// in UTC. The search starts early, because a skipped time runs when the wall clock is already past it.
	return func(after time.Time) (next time.Time) {
		_, offset := after.In(zone).Zone()
		wall := after.UTC().Add(time.Duration(offset)*time.Second - widestShift)
		for end := wall.AddDate(10, 0, 0); ; {
			if wall = spec.Next(wall); wall.IsZero() || wall.After(end) {
				return next
			}
			if at := firstInstant(wall, zone); at.After(after) && (next.IsZero() || at.Before(next)) {
				next, end = at, wall.Add(widestShift)
			}
		}
	}, nil
}

// widestShift is the most by which daylight saving moves a clock.
const widestShift = 2 * time.Hour

// firstInstant returns when a zone's clocks first show a wall-clock time. For one that they skip, it is when
// they would have shown it had they not moved. time.Date promises neither.
func firstInstant(wall time.Time, zone *time.Location) time.Time {
	at := func(probe time.Time) (instant time.Time, shown bool) {
		_, offset := probe.In(zone).Zone()
		instant = wall.Add(-time.Duration(offset) * time.Second)
		_, actual := instant.In(zone).Zone()
		return instant, actual == offset
	}
	early, earlyShown := at(wall.Add(-24 * time.Hour))
	if late, shown := at(wall.Add(24 * time.Hour)); shown && !earlyShown {
		return late
	}
	return early
}
