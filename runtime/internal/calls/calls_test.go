package calls

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/baton/baton/internal/machine"
	"github.com/baton/baton/journal"
)

// A call that is open across an upgrade must keep its key.
func TestKeyIsStable(t *testing.T) {
	assert.Equal(t, "e32062e4-c428-8058-ac2c-87b290f974ce", Key("store", journal.Stream{Name: "order", ID: "o-1"}, 7, "charge", []byte("{}")))
	assert.NotEqual(t, Key("s", journal.Stream{Name: "ab", ID: "c"}, 1, "", nil), Key("s", journal.Stream{Name: "a", ID: "bc"}, 1, "", nil))
}

func TestBackoffNeverOverflows(t *testing.T) {
	retry, before := machine.Retry{First: time.Second, Max: math.MaxInt64}, time.Second
	for failed := range 200 {
		wait := ceiling(retry, failed)
		assert.GreaterOrEqual(t, wait, before)
		before = wait
	}
	assert.Equal(t, retry.Max, before)
}
