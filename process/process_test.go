package process_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/process"
)

type tick struct{}

func (tick) MessageName() string { return "test.Tick" }

func TestDefineKeepsEveryFault(t *testing.T) {
	const timer process.Timer = "t"
	idle, call := func(*int, *process.Step) {}, process.NewCall[int, int]("c", process.Retry{})
	faults := errors.Join(process.Define("p", -1,
		process.Rule[int]{}, process.OnTimer(timer, idle), process.OnTimer(timer, idle), process.OnTimer("not a name", idle),
		process.OnTimer(timer.For("tag"), idle), process.OnCall(call.For("tag"), func(*int, *process.Step, int, error) {}),
		process.OnCommand[int, tick](nil), process.OnCall[int, int, int](nil, nil),
	).Machine().Faults...)
	for _, want := range []string{
		"versions count from 1", "the zero Rule", "two rules for timer t", `"not a name" is not a valid name`,
		"timer t names a tag", "call c names a tag", "command test.Tick has a nil function", "a nil call",
	} {
		assert.ErrorContains(t, faults, want)
	}
}

func TestDefinitionsAreImmutable(t *testing.T) {
	v := process.Define[int]("p", 1)
	changed := v.Cyclic().Replaces("q").Machine()
	assert.True(t, changed.Cyclic)
	assert.Equal(t, "q", changed.Replaces)
	assert.False(t, v.Machine().Cyclic)
	assert.Empty(t, v.Machine().Replaces)
}

func TestATagReplacesTheOneBefore(t *testing.T) {
	timer := process.Timer("t").For("a").For("b\x00c")
	assert.Equal(t, "t", timer.Name())
	assert.Equal(t, "b\x00c", timer.Tag())
}

func TestRetryTakesItsDefaults(t *testing.T) {
	assert.Equal(t, process.Retry{Attempts: 20, First: time.Second, Max: 5 * time.Minute, Timeout: 30 * time.Second},
		process.NewCall[int, int]("c", process.Retry{}).Machine().Retry)
	assert.Equal(t, time.Hour, process.NewCall[int, int]("c", process.Retry{First: time.Hour}).Machine().Retry.Max)
	assert.NotEmpty(t, process.NewCall[int, int]("c", process.Retry{Timeout: -1}).Machine().Faults)
}

func ticking(times, zone string) *process.Schedule {
	return process.NewSchedule("s", times, zone, func(time.Time) (string, tick) { return "a", tick{} })
}

func TestADailyTimeComesOnceADayInEveryZone(t *testing.T) {
	// Between them, their clocks move at midnight, by half an hour, and by two hours.
	for _, zone := range []string{"Europe/Berlin", "America/New_York", "America/Santiago", "Australia/Lord_Howe", "Antarctica/Troll", "UTC"} {
		location, err := time.LoadLocation(zone)
		require.NoError(t, err)
		for _, times := range []string{"0 0 * * *", "30 1 * * *", "15 2 * * *", "30 23 * * *"} {
			next, at := ticking(times, zone).Machine().Next, time.Date(2029, 12, 31, 23, 59, 0, 0, location)
			for day := 1; day <= 365; day++ {
				at = next(at)
				require.Equal(t, day, at.In(location).YearDay(), "%s in %s: %s", times, zone, at.In(location))
			}
		}
	}
}

func TestAWrongScheduleSaysWhy(t *testing.T) {
	for want, s := range map[string]*process.Schedule{
		"not a cron expression": ticking("daily", "UTC"), "is an interval": ticking("@every 1h", "UTC"),
		"never comes": ticking("0 0 30 2 *", "UTC"), "names a zone": ticking("TZ=UTC 0 0 * * *", "UTC"),
		`"Local" is not a time zone`: ticking("@daily", "Local"), `"" is not a time zone`: ticking("@daily", ""),
	} {
		assert.ErrorContains(t, errors.Join(s.Machine().Faults...), want)
	}
}
