package transfer

import (
	"time"

	"github.com/baton/baton/messages/storepb"
)

// Stage is what a copy is doing.
type Stage string

// The stages, in order.
const (
	StageHistory   Stage = "history"
	StageRows      Stage = "rows"
	StageBooks     Stage = "books"
	StageFollowing Stage = "following"
	StageDone      Stage = "done"
)

// Progress is how far a copy has come. Package runtime documents it.
type Progress struct {
	Stage                   Stage
	Total, Read, Written    int64
	Changed, Dropped, Moved int64
	BooksClosed             int64
	Pause                   time.Duration
}

func progressOf(j *storepb.CopyJob, stage Stage, total int64) Progress {
	return Progress{
		Stage: stage, Total: max(total, j.RecordsRead), Read: j.RecordsRead, Written: j.RecordsWritten,
		Changed: j.Changed, Dropped: j.Dropped, Moved: j.Moved, BooksClosed: j.BooksClosed,
	}
}

func (c *copier) progress() Progress {
	p := progressOf(c.job, c.doing, c.total)
	p.Pause = c.pause
	return p
}
