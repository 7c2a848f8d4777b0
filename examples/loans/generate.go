package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"
)

// generate makes up a log of cases that are submitted over 120 days. Its times are whole hours.
func generate(seed uint64, cases int) (rows []row) {
	random := rand.New(rand.NewPCG(seed, 0))
	hours := func(most int) time.Duration { return time.Duration(random.IntN(most)) * time.Hour }
	first := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	for i := range cases {
		r := row{Case: fmt.Sprint(1000 + i), Lifecycle: "COMPLETE", Time: first.Add(hours(120 * 24)), Amount: fmt.Sprint(500 * (1 + random.IntN(60)))}
		for _, r.Activity = range story(random) {
			rows = append(rows, r)
			r.Time = r.Time.Add(hours(10 * 24))
		}
	}
	slices.SortStableFunc(rows, func(a, b row) int { return a.Time.Compare(b.Time) })
	return rows
}

// story returns the activities of one case.
func story(random *rand.Rand) []string {
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	activities := []string{submitted}
	for range random.IntN(8) {
		activities = append(activities, pick(offerSent, "O_SENT_BACK", "W_CALL"))
	}
	activities = append(activities, pick(declined, declined, declined, cancelled, activated, "W_CALL"))
	for range random.IntN(3) {
		activities = append(activities, "W_FILE")
	}
	return activities
}
