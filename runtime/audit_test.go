package runtime_test

import (
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/journal/repair"
	"github.com/baton/baton/runtime"
)

func TestTheAuditTrailHasEachRecordOnce(t *testing.T) {
	node, err := runtime.Open(t.Context(), nil, runtime.Config{Dir: "data", FS: vfs.NewMem()})
	require.NoError(t, err)
	defer func() { assert.NoError(t, node.Close()) }()

	started := repair.Audited{Operator: repair.Operator{Who: "support", Why: "ticket 7"}, Operation: "refund", ID: "1"}
	done := started
	done.Outcome = "done"
	for _, record := range []repair.Audited{started, started, done} {
		require.NoError(t, node.Audit(t.Context(), record))
	}
	assert.ErrorIs(t, node.Audit(t.Context(), repair.Audited{Operation: "refund"}), runtime.ErrInvalid)

	var trail []repair.Audited
	for entry, err := range node.AuditTrail(t.Context(), 0) {
		require.NoError(t, err)
		trail = append(trail, entry.Audited)
	}
	assert.Equal(t, []repair.Audited{started, done}, trail)
}
