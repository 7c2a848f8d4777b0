package main

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/runtime"
)

func TestAnIDIsGreetedOnce(t *testing.T) {
	dir := t.TempDir()
	for _, run := range []struct{ id, name, want string }{
		{"a", "Ada", `^Hello, Ada$`},
		{"a", "world", `^Hello, Ada \(from an earlier run`},
		{"b", "world", `^Hello, world$`},
	} {
		line, err := greet(t.Context(), dir, run.id, run.name)
		require.NoError(t, err)
		require.Regexp(t, run.want, line)
	}
	_, err := greet(t.Context(), dir, "", "Ada")
	require.ErrorIs(t, err, runtime.ErrInvalid)
}
