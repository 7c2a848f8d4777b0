package main

import (
	"context"
	"fmt"
	"io"

	"github.com/baton/baton/runtime"
)

// totals is what a node holds after a run. The replay counts none of it.
type totals struct {
	Cases     int `json:"cases"`
	Declined  int `json:"declined"`
	Cancelled int `json:"cancelled"`
	Activated int `json:"activated"`
	Open      int `json:"open"`
	Late      int `json:"late"`
	Reminded  int `json:"reminded"`
	Moved     int `json:"moved"`
	Offers    int `json:"offers"`
}

func readTotals(ctx context.Context, node *runtime.Node) (t totals, err error) {
	for p, err := range node.Problems(ctx) {
		if err == nil {
			err = fmt.Errorf("the totals would be wrong, because %q is %s: %s", p.Stream, p.Kind, p.Reason)
		}
		return t, err
	}
	info, err := node.Process(ctx, v1.Name())
	if err != nil {
		return t, err
	}
	for _, v := range info.Versions {
		t.Cases, t.Open, t.Late = t.Cases+v.Running+v.Ended, t.Open+v.Running, t.Late+v.Late
	}
	for in, err := range node.Instances(ctx, runtime.Query{Process: v1.Name()}) {
		if err == nil {
			err = t.addCase(ctx, node, in)
		}
		if err != nil {
			return t, err
		}
	}
	t.Moved, err = countMoved(ctx, node)
	return t, err
}

func (t *totals) addCase(ctx context.Context, node *runtime.Node, in runtime.Summary) error {
	reminder, _, err := reminders.Load(ctx, node, in.Stream.ID)
	if err != nil {
		return err
	}
	t.Reminded += reminder.Sent
	if in.Version == v1.Number() {
		s, err := runtime.StateOf(ctx, node, v1, in.Stream.ID)
		t.addOutcome(s.Outcome)
		return err
	}
	s, err := runtime.StateOf(ctx, node, v2, in.Stream.ID)
	t.addOutcome(s.Decision)
	t.Offers += s.Offers
	return err
}

func (t *totals) addOutcome(outcome string) {
	switch outcome {
	case declined:
		t.Declined++
	case cancelled:
		t.Cancelled++
	case activated:
		t.Activated++
	}
}

func countMoved(ctx context.Context, node *runtime.Node) (moved int, err error) {
	rollouts, err := node.Rollouts(ctx)
	for _, rollout := range rollouts {
		p, err := rollout.Progress(ctx)
		if err != nil {
			return 0, err
		}
		moved += p.Moved
	}
	return moved, err
}

func (t totals) print(w io.Writer) error {
	_, err := fmt.Fprintf(w, `cases     %8d
declined  %8d
cancelled %8d
activated %8d
open      %8d
late      %8d  rows after their case's end
reminded  %8d  cases still open after 720 hours
moved     %8d  open cases that version 2 took over
offers    %8d  sent in the cases on version 2
`, t.Cases, t.Declined, t.Cancelled, t.Activated, t.Open, t.Late, t.Reminded, t.Moved, t.Offers)
	return err
}
