// Package rollout drives rollouts. A rollout is a durable job with a cursor in each partition.
// A node's Driver asks the partitions in turn for a slice of the work.
package rollout

import (
	"iter"
	"slices"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/catalog"
	"github.com/baton/baton/runtime/internal/instance"
	"github.com/baton/baton/runtime/internal/turn"
)

// sliceRows bounds how many rows a slice looks at, since it holds up its partition.
const sliceRows = 1024

// Candidates yields the IDs in a partition that a rollout may be for, from a cursor on, each with its own cursor.
// The ID is empty for a row that the rollout is not for, so that a caller can bound its work.
func Candidates(v journal.View, partitions int, r *storepb.Rollout, cursor string) iter.Seq2[string, string] {
	p := v.Partition()
	return func(yield func(cursor, id string) bool) {
		if r.Undoes != "" {
			offers := p.Offers(r.Undoes)
			for key, offer := range journal.Rows[storepb.Offer](v, offers.From(cursor), journal.Ascending) {
				if !yield(key, only(offer.Result == storepb.Offer_MOVED, offers.Rest(key).Text())) {
					return
				}
			}
			return
		}
		index := p.Index(catalog.Version(r.From), keys.Live)
		if r.Percent > 0 {
			for key := range v.Scan(index.From(cursor), journal.Ascending) {
				id := keys.ListedID(index, key)
				_, listed := slices.BinarySearch(r.Ids, id)
				if !yield(key, only(!listed && catalog.Covers(r, id), id)) {
					return
				}
			}
		}
		// Listed IDs come last, so that one that is not on the version is reported too.
		for _, id := range r.Ids {
			if keys.PartitionOf(id, partitions) == p && index.Hi+id >= cursor && !yield(index.Hi+id, id) {
				return
			}
		}
	}
}

func only(covered bool, id string) string {
	if covered {
		return id
	}
	return ""
}

// Slice goes on with a rollout in one partition, while deliver has room for more.
func Slice(env *turn.Env, s *storepb.Slice, deliver func(*storepb.Message) (more bool)) *storepb.Answer {
	answer, r := &storepb.Answer{}, env.Catalog.Load().Rollout(s.Rollout)
	progress := env.Progress(s.Rollout, false)
	if r.GetStatus() == storepb.Rollout_RUNNING && r.GetPass() == s.Pass && s.Handoffs > 0 && (progress.Pass != s.Pass || !progress.Scanned) {
		if progress.Pass != s.Pass {
			progress.Pass, progress.Cursor = s.Pass, nil
		}
		cursor, rows, more := "", 0, true
		for at, id := range Candidates(env.W, env.Partitions, r, string(progress.Cursor)) {
			if rows++; !more || rows > sliceRows || answer.Offered == s.Handoffs {
				cursor = at
				break
			}
			stream := journal.Stream{Name: r.Family, ID: id}
			if id == "" || hasRow(env.W, r, id) && !unoffered(env.W, r, stream) || r.Undoes != "" && back(env.W, r, stream) {
				continue
			}
			if r.Lazy && unoffered(env.W, r, stream) {
				cursor, answer.Waiting = at, true
				break
			}
			answer.Offered++
			more = deliver(&storepb.Message{Kind: storepb.Message_OFFER, To: turn.Address(stream), Record: &storepb.Record{Name: r.Id}})
		}
		env.Progress(s.Rollout, !answer.Waiting || cursor != string(progress.Cursor))
		progress.Cursor, progress.Scanned = []byte(cursor), cursor == ""
	}
	answer.Progress = progress.CloneVT()
	return answer
}

func hasRow(v journal.View, r *storepb.Rollout, id string) bool {
	_, found := v.Get(v.Partition().Offer(r.Id, id))
	return found
}

func unoffered(v journal.View, r *storepb.Rollout, s journal.Stream) bool {
	stored, _ := instance.Read(v, s)
	return stored.Unoffered(r)
}

// back reports whether an earlier rollback has returned an instance.
func back(v journal.View, r *storepb.Rollout, s journal.Stream) bool {
	stored, _ := instance.Read(v, s)
	return stored.Version() == catalog.Version(r.To)
}
