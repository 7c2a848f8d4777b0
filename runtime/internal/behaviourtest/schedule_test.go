package behaviourtest

import (
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/internal/behaviourtest/suite"
)

const day = 24 * time.Hour

// berlin returns a schedule that starts a flow named for each of its times.
func berlin(times string) *process.Schedule {
	return process.NewSchedule("runs", times, "Europe/Berlin", func(at time.Time) (string, Open) {
		return at.Format("01-02 15:04 MST"), Open{"open"}
	})
}

func startAt(t suite.T, at time.Time, schedule *process.Schedule) *fixture {
	f := prepare(t, append(script{}.app(), schedule))
	f.clock.Set(at)
	require.NoError(t, f.open())
	return f
}

// ran requires these runs, and that none was started twice.
func (f *fixture) ran(want ...string) {
	f.t.Helper()
	f.problems()
	assert.Equal(f.t, want, each(collect(f.t, f.Instances(f.ctx, runtime.Query{})), func(s runtime.Summary) string { return s.Stream.ID }))
}

func (both) TestADailyScheduleRunsOnceOnBothDaylightSavingDays(t suite.T) {
	spring := startAt(t, time.Date(2030, 3, 30, 0, 0, 0, 0, time.UTC), berlin("30 2 * * *"))
	spring.advance(3 * day)
	spring.ran("03-30 02:30 CET", "03-31 03:30 CEST", "04-01 02:30 CEST")

	autumn := startAt(t, time.Date(2030, 10, 26, 0, 0, 0, 0, time.UTC), berlin("30 2 * * *"))
	autumn.advance(day + time.Hour)
	autumn.restart(0) // Between the two times that the clocks show 02:30.
	autumn.advance(2*day - time.Hour)
	autumn.ran("10-26 02:30 CEST", "10-27 02:30 CEST", "10-28 02:30 CET")
}

func (both) TestAnHourlyScheduleFollowsRealTime(t suite.T) {
	spring := startAt(t, time.Date(2030, 3, 31, 0, 0, 0, 0, time.UTC), berlin("30 * * * *"))
	spring.advance(3 * time.Hour)
	spring.ran("03-31 01:30 CET", "03-31 03:30 CEST", "03-31 04:30 CEST")

	autumn := startAt(t, time.Date(2030, 10, 27, 0, 0, 0, 0, time.UTC), berlin("30 * * * *"))
	autumn.advance(3 * time.Hour)
	autumn.ran("10-27 02:30 CEST", "10-27 02:30 CET", "10-27 03:30 CET")
}

func (both) TestAfterDowntimeOnlyTheLatestTimeRuns(t suite.T) {
	f := startAt(t, epoch(), berlin("30 2 * * *"))
	f.restart(3 * day)
	f.advance(day)
	f.ran("01-04 02:30 CET", "01-05 02:30 CET")
}

func (both) TestCatchUpRunsEveryMissedTime(t suite.T) {
	f := startAt(t, epoch(), berlin("30 2 * * *").CatchUp())
	f.restart(3 * day)
	f.ran("01-02 02:30 CET", "01-03 02:30 CET", "01-04 02:30 CET")
}

func (both) TestAChangedOrRemovedScheduleDropsItsOldTimes(t suite.T) {
	f := startAt(t, epoch(), berlin("30 2 * * *"))
	f.redeploy(append(script{}.app(), berlin("0 12 * * *")))
	f.advance(day)
	f.redeploy(script{}.app())
	f.advance(2 * day)
	f.redeploy(append(script{}.app(), berlin("0 12 * * *")))
	f.advance(day)
	f.ran("01-01 12:00 CET", "01-04 12:00 CET")
}

func (both) TestARefusedScheduledCommandIsListedAndCanBeRetried(t suite.T) {
	f := startAt(t, epoch(), process.NewSchedule("runs", "@daily", "UTC", func(time.Time) (string, Do) { return "a", Do{"daily"} }))
	f.advance(day)
	f.send("a", Open{"open"})
	f.done(f.Retry(f.ctx, f.problems(runtime.FailedSchedule)...))
	f.saw("a", "open", "daily")
}
