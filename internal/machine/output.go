package machine

import (
	"errors"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages/storepb"
)

// recordOverhead is charged for each record, so that the limit of a turn also bounds their number.
const recordOverhead = 32

// Output gathers the records of one decision or step. Its first error sticks, and discards them all.
type Output struct {
	// View is where a decision reads another entity with its ID.
	View journal.View

	host    *Host
	id      string
	now     int64
	records []*storepb.Record
	size    int
	err     error
}

// NewOutput returns the output of a turn of the stream with this ID.
func NewOutput(host *Host, id string, now int64) *Output {
	return &Output{host: host, id: id, now: now}
}

// ID returns the stream's ID.
func (o *Output) ID() string { return o.id }

// Now returns the turn's time.
func (o *Output) Now() int64 { return o.now }

// Host returns the app that the turn runs in.
func (o *Output) Host() *Host { return o.host }

// Records returns what has been gathered.
func (o *Output) Records() []*storepb.Record { return o.records }

// Ok records err, if it is the first, and reports whether there has been none.
func (o *Output) Ok(err error) bool {
	if o.err == nil && err != nil {
		o.err = err
	}
	return o.err == nil
}

// Emit adds an event.
func (o *Output) Emit(event any) {
	if e, err := o.host.Encode(event); o.Ok(err) && o.Ok(o.host.CheckEvent(e.Type)) {
		o.add(journal.NewRecord(storepb.Record_EVENT, e))
	}
}

func (o *Output) add(r *storepb.Record) {
	o.size += len(r.Data) + len(r.Type) + len(r.Name) + len(r.Tag) + recordOverhead
	if limit := o.host.Limits.Turn; o.size > limit {
		o.Ok(fault.TooLarge.Errorf("the turn's output is over the limit of %d bytes (Limits.Turn)", limit))
	}
	if o.records == nil {
		o.records = make([]*storepb.Record, 0, 2) // A step's turn also has its input.
	}
	if o.err == nil {
		o.records = append(o.records, r)
	}
}

// verdict returns the error of a turn whose rule returned err. A fault in the output outranks a rejection,
// and is never the sender's fault, whatever its code was.
func (o *Output) verdict(err error) error {
	switch {
	case errors.Is(o.err, fault.TryAgain):
		return o.err
	case o.err != nil:
		return fault.Failed.Errorf("%w", o.err)
	case err == nil || fault.IsRejection(err):
		return err
	}
	return fault.Failed.Errorf("%w", err)
}
