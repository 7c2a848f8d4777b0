package fault_test

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/messages/storepb"
)

func throughStorage(t *testing.T, err error) error {
	data, marshalErr := fault.Store(err).MarshalVT()
	require.NoError(t, marshalErr)
	var stored storepb.Failure
	require.NoError(t, stored.UnmarshalVT(data))
	return fault.Load(&stored)
}

func TestARejectionKeepsItsIdentityThroughStorage(t *testing.T) {
	rejection := fault.Rejection{Code: "shop.no", Text: "no"}
	for _, err := range []error{rejection, &rejection, fmt.Errorf("order 7: %w", rejection), errors.Join(io.EOF, rejection)} {
		back := throughStorage(t, err)
		assert.ErrorIs(t, back, fault.Rejection{Code: "shop.no", Text: "reworded"})
		assert.ErrorIs(t, back, fault.Rejected)
		assert.NotErrorIs(t, back, fault.Rejection{Code: "shop"})
		assert.EqualError(t, back, err.Error())
		assert.ErrorAs(t, back, new(*fault.Rejection))
	}
}

func TestCodesNestByDots(t *testing.T) {
	err := throughStorage(t, fault.TooLarge.Errorf("big"))
	assert.ErrorIs(t, err, fault.TooLarge)
	assert.ErrorIs(t, err, fault.Invalid)
	assert.NotErrorIs(t, fault.Invalid, fault.TooLarge)
	assert.NotErrorIs(t, &fault.Error{Code: "invalidated"}, fault.Invalid)
	assert.NotErrorIs(t, throughStorage(t, fault.Rejection{Code: "invalid"}), fault.Invalid)
}

func TestAPanicOrAPlainErrorIsAFailure(t *testing.T) {
	panicked := func() (err error) {
		defer fault.Recover(&err)
		panic(fault.Ended)
	}()
	for _, err := range []error{io.EOF, panicked, fault.Failed.Errorf("%w", fault.Ended)} {
		assert.False(t, fault.IsRejection(err))
		assert.ErrorIs(t, throughStorage(t, err), fault.Failed)
	}
	assert.NoError(t, fault.Load(fault.Store(nil)))
}

func TestStoredTextIsBoundedAndValid(t *testing.T) {
	text := fault.Text(errors.New("\xff" + strings.Repeat("ä", 5000)))
	assert.True(t, utf8.ValidString(text))
	assert.Less(t, len(text), 4200)
}
