package transfer

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/engine"
)

const (
	// maxSamples bounds the events that a preview shows.
	maxSamples = 20
	// previewStride is how many turns a preview takes between two reports of its progress.
	previewStride = 16 << 10
)

// Preview is what a copy would do. Package runtime documents it.
type Preview struct {
	Progress
	Samples []Sample
	Strands []string
}

// Sample is an event that a transform does not leave as it is, with what it makes of it.
type Sample struct {
	Event  journal.Record
	Copies []journal.Record
}

type previewer struct {
	rewriter
	Options
	ctx     context.Context
	samples []Sample
	total   int64
	turns   int
}

// PreviewCopy runs a store's history through the transform, and writes nothing.
func PreviewCopy(ctx context.Context, e *engine.Engine, o Options) (Preview, error) {
	if err := o.Check(e); err != nil {
		return Preview{}, err
	}
	p := &previewer{Options: o, ctx: ctx}
	p.rewriter = rewriter{transform: o.Transform, host: &e.App.Host, scope: &scope{}, counts: &storepb.CopyJob{}, emit: p.written, differs: p.sample}
	p.rewriter.summaries = o.summaries(e.App)
	err := e.Fabric.ReadAll(ctx, func(views []journal.View) error {
		p.scope.learn(views[keys.Home])
		for _, v := range views {
			p.total += int64(journal.FeedEnd(v))
		}
		for _, v := range views {
			if err := p.partition(v); err != nil {
				return err
			} else if o.Archive != "" {
				p.counts.BooksClosed += countOpenBooks(v, e.App)
			}
		}
		return o.foresee(e, views)
	})
	preview := Preview{Progress: progressOf(p.counts, StageDone, p.total), Samples: p.samples}
	if o.Archive != "" {
		preview.Strands = stranded(e.App, e.Catalog.Load().Catalog())
	}
	return preview, err
}

func (p *previewer) partition(v journal.View) error {
	turns := turnsIn(v, v.Partition().AllTurns(), math.MaxUint64)
	if p.transform != nil {
		return p.history(v, turns, func(string, bool) error { return p.tick() })
	}
	for _, t := range turns {
		p.counts.RecordsRead += int64(len(t.Records))
		if p.counts.RecordsWritten = p.counts.RecordsRead; p.tick() != nil {
			break
		}
	}
	return cmp.Or(p.ctx.Err(), v.Err())
}

func (p *previewer) tick() error {
	if p.turns++; p.turns%previewStride == 0 {
		p.Progress(progressOf(p.counts, StageHistory, p.total))
	}
	return p.ctx.Err()
}

func (p *previewer) written(_ journal.Turn, piece *storepb.Staged) {
	p.counts.RecordsWritten += int64(len(piece.Turn.Records))
}

func (p *previewer) sample(event journal.Record, copies []journal.Record) {
	if len(p.samples) < maxSamples {
		event.Encoded = p.host.Context.Bind(event.Encoded)
		p.samples = append(p.samples, Sample{event, slices.Clone(copies)})
	}
}
