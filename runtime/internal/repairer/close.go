package repairer

import (
	"fmt"
	"iter"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/mend"
)

// progressEvents is how many events a long change handles between two reports.
const progressEvents = 8192

// close appends the Initialized, archives what comes before it, and only then has that removed.
// Until the stream has begun to remove events, every try writes the archive anew, since it may be on another node,
// and a stop gives the closing up.
func (c *change) close() error {
	a, err := c.take(c.stream(), &storepb.Step{Kind: storepb.Step_INITIALIZE, Stop: c.job.Stopping})
	if err != nil {
		return err
	}
	work := a.Stepped.Work
	if c.Failure = work.Failure; c.Failure != nil {
		return c.finish()
	}
	c.Archive = fmt.Sprintf("%s-%s-%s", mend.Name(c.job.number), c.stream().Name, archiveSuffix(c.job.Engine.Store.ID(), c.stream()))
	if work.Phase == storepb.Work_HELD && !c.job.Stopping {
		if err := c.archive(journal.Seq(work.First), journal.Seq(work.Marker)); err != nil {
			return err
		}
	}
	if a, err = c.take(c.stream(), &storepb.Step{Kind: storepb.Step_RELEASE, Stop: c.job.Stopping}); err != nil {
		return err
	}
	c.Failure = a.Stepped.Work.Failure
	c.Events = work.Marker - work.First
	return c.finish()
}

// archive writes the file unless this node has a whole one from an earlier try.
func (c *change) archive(first, before journal.Seq) error {
	archives, records := c.job.Archives, c.records(first, before)
	if archives.check(c.Archive, records) == nil {
		return nil
	}
	writer, _ := c.job.Engine.Fabric.Builds()
	return archives.write(c.Archive, writer, c.stream(), records)
}

// records yields the stream's records as they are stored, or an error if any is missing.
func (c *change) records(first, before journal.Seq) iter.Seq2[journal.Record, error] {
	return func(yield func(journal.Record, error) bool) {
		for next := first; next < before; {
			page, err := c.page(next, before)
			if err == nil && (len(page) == 0 || page[0].Seq != next) {
				err = fault.Truncated.Errorf("event %d of %q is gone", next, c.stream())
			}
			if done := uint64(next - first); err == nil && done >= c.Events+progressEvents {
				c.Events = done
				err = c.save()
			}
			if err != nil {
				yield(journal.Record{}, err)
				return
			}
			for _, r := range page {
				if next++; !yield(r, nil) {
					return
				}
			}
		}
	}
}

func (c *change) page(from, before journal.Seq) (page []journal.Record, err error) {
	err = c.job.read(c.job.Engine.Store.PartitionOf(c.stream()), func(v journal.View) error {
		bytes := 0
		page = nil
		for r := range journal.Records(v, c.stream(), from, journal.Ascending) {
			if r.Seq >= before || len(page) == pageRows || bytes >= pageBytes {
				break
			}
			page, bytes = append(page, r), bytes+len(r.Data)
		}
		return nil
	})
	return page, err
}
