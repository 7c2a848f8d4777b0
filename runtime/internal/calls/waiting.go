package calls

import (
	"iter"
	"strings"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/due"
)

// Waiting returns, for each call, the attempts that wait in one partition. The latest due come first,
// which are those that back off, since one that only lacks a permit is due already.
func Waiting(v journal.View) (lists []iter.Seq2[string, *storepb.Message]) {
	for _, queue := range due.Names(v) {
		if strings.HasPrefix(queue, queuePrefix) {
			lists = append(lists, journal.Rows[storepb.Message](v, v.Partition().Queue(queue), journal.Descending))
		}
	}
	return lists
}
