package repairer

import (
	"cmp"
	"errors"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/journal/repair"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/mend"
	"github.com/baton/baton/runtime/internal/project"
)

// A page of changes, or of a stream's turns, ends at this many rows or bytes.
const (
	pageRows  = 512
	pageBytes = 1 << 20
)

// job is a repair that this node runs.
type job struct {
	*Repairer
	number uint64
	// Repair is nil until it is claimed. Its epoch stays that of the claim.
	*storepb.Repair
	// rest is the changes from the first that is not finished.
	rest keys.Range
}

// advance takes the repair as far as it goes, and reports whether it moved.
func (j *job) advance() (moved bool, err error) {
	if j.Repair == nil {
		a, err := j.take(journal.Stream{}, &storepb.Step{Kind: storepb.Step_CLAIM, Number: j.number, Key: j.claimant})
		if err != nil {
			return false, err
		}
		j.Repair, j.rest = a.Stepped.Repair, keys.Changes(j.number)
	}
	before := j.CloneVT()
	if err = j.proceed(); err != nil && !j.interrupted(err) {
		err = j.save(j.Status, err)
	}
	return j.Status != before.Status || j.Made+j.Refused != before.Made+before.Refused, err
}

// proceed returns what holds the repair up.
func (j *job) proceed() error {
	if !j.Audited {
		if err := j.audit(""); err != nil {
			return err
		}
		j.Audited = true
		if err := j.save(j.Status, nil); err != nil {
			return err
		}
	}
	if j.Status == storepb.Repair_CHANGING {
		if err := j.changeAll(); err != nil {
			return err
		}
		if len(j.Types) > 0 {
			if err := j.persist(func() error { return j.Rebuild(j.ctx, j.Types...) }); err != nil {
				return err
			}
		}
		if err := j.save(storepb.Repair_REBUILDING, nil); err != nil {
			return err
		}
	}
	if err := j.checkRebuilt(); err != nil || j.Status == storepb.Repair_DONE {
		return err
	}
	if err := j.audit(fmt.Sprintf("made %d of %d changes", j.Made, j.Changes)); err != nil {
		return err
	}
	return j.save(storepb.Repair_DONE, nil)
}

func (j *job) save(status storepb.Repair_Status, obstacle error) error {
	r := &storepb.Repair{Status: status, Audited: j.Audited, Obstacle: fault.Store(obstacle)}
	if obstacle != nil && proto.Equal(r.Obstacle, j.Obstacle) {
		return nil
	} else if obstacle != nil && !errors.Is(obstacle, fault.TryAgain) {
		j.Engine.Log.Error("a repair is held up", "repair", mend.Name(j.number), "error", fault.Text(obstacle))
	}
	a, err := j.take(journal.Stream{}, &storepb.Step{Kind: storepb.Step_SAVE_REPAIR, Number: j.number, Fence: j.Epoch, Repair: r})
	if err == nil {
		j.Repair = a.Stepped.Repair
	}
	return err
}

func (j *job) audit(outcome string) error {
	return j.persist(func() error {
		request, err := mend.AuditRequest(&j.Engine.App.Host, Audited(j.Repair, repair.Operator{Who: j.Who, Why: j.Why}, outcome))
		if err == nil {
			_, err = j.ask(j.Engine.Store.PartitionOf(journal.Stream{ID: repair.AuditID}), request)
		}
		return err
	})
}

// checkRebuilt returns an error while a projection that the repair has affected is being built.
// One that this build lacks is not waited for.
func (j *job) checkRebuilt() error {
	state := j.Engine.Catalog.Load()
	for g := range affected(j.Engine.App, state, j.Types) {
		if g.Building() && j.Engine.App.Projections[g.Name] != nil {
			return cmp.Or(project.Halted(state, g), fault.Building.Errorf("%s is being rebuilt", g.Name))
		}
	}
	return nil
}

// changeAll tries each change that is not finished, and returns what holds up the first that stays so.
// It ends on a page that shows the repair with every change counted.
func (j *job) changeAll() error {
	var obstacle error
	for rest := j.rest; ; {
		page, next, err := j.nextPage(rest)
		if err != nil || len(page) == 0 && next == rest {
			return cmp.Or(err, obstacle)
		}
		if err = j.changePage(page); j.interrupted(err) {
			return err
		}
		if rest, obstacle = next, cmp.Or(obstacle, err); obstacle == nil {
			j.rest = rest
		}
	}
}

// nextPage returns some changes that are not finished, and the range after them. It also reads the repair again.
func (j *job) nextPage(rest keys.Range) (page []*storepb.Change, next keys.Range, err error) {
	var latest *storepb.Repair
	err = j.read(keys.Home, func(v journal.View) error {
		page, next, latest = nil, rest, journal.Load[storepb.Repair](v, keys.Repair(j.number))
		rows, bytes := 0, 0
		for key, c := range journal.Rows[storepb.Change](v, rest, journal.Ascending) {
			if next = rest.After(key); !mend.Finished(c) {
				page = append(page, c)
			}
			if rows, bytes = rows+1, bytes+c.SizeVT(); rows == pageRows || bytes >= pageBytes {
				break
			}
		}
		return nil
	})
	if err == nil && latest.GetEpoch() != j.Epoch {
		err = mend.ErrFenced
	} else if err == nil {
		j.Repair = latest
	}
	return page, next, err
}

// changePage makes changes side by side, so that they share fsyncs.
func (j *job) changePage(page []*storepb.Change) (obstacle error) {
	if len(page) == 0 {
		return nil
	}
	guarded, err := j.guarded(j.AcceptLoss, j.read)
	if err != nil {
		return err
	}
	var (
		all errgroup.Group
		mu  sync.Mutex
	)
	all.SetLimit(map[storepb.Repair_Kind]int{storepb.Repair_CORRECT: 128, storepb.Repair_REPLACE: 8, storepb.Repair_CLOSE: 16}[j.Kind])
	for _, stored := range page {
		try := func() error {
			err := (&change{job: j, Change: stored, guarded: guarded}).make()
			mu.Lock()
			defer mu.Unlock()
			if obstacle == nil || j.interrupted(err) {
				obstacle = err
			}
			return nil
		}
		if j.Lent {
			_ = try()
		} else {
			all.Go(try)
		}
	}
	_ = all.Wait() // Each has left its error in obstacle.
	return obstacle
}
