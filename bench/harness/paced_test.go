package harness

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"
)

func TestArrivalsDoNotWaitForAnswers(t *testing.T) {
	const arrivals, every = 50, time.Millisecond
	var arrived atomic.Int64
	all := make(chan struct{})
	took, err := paced(t.Context(), int(time.Second/every), arrivals*every, func(context.Context) error {
		if arrived.Add(1) == arrivals {
			close(all)
		}
		<-all
		return nil
	})
	if err != nil || len(took) != arrivals {
		t.Fatalf("got %d latencies, %v", len(took), err)
	}
	for i, got := range took {
		if least := time.Duration(arrivals-1-i) * every; got < least {
			t.Errorf("arrival %d took %v, though it waited %v for the last", i, got, least)
		}
	}
}

func TestARuntimeThatFallsBehindGetsNoLatency(t *testing.T) {
	_, err := paced(t.Context(), 20, time.Hour, func(ctx context.Context) error { return sleep(ctx, 1500*time.Millisecond) })
	if !errors.Is(err, errBehind) {
		t.Fatalf("got %v, want %v", err, errBehind)
	}
}
