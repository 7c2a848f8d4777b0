package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTwoVersionsServeAndSwitchUnderLoadWithNoFailedRead(t *testing.T) {
	var out strings.Builder
	require.NoError(t, run(t.Context(), t.TempDir(), &out))
	require.Contains(t, out.String(), "{Street:Dam 19999 Postcode:1012 JS City:Amsterdam}")
	require.Regexp(t, `Version 1 answered [1-9]\d* reads and version 2 [1-9]\d*,`, out.String())
}
