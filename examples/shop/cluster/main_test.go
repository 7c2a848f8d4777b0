package main

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "serve" {
		main()
	}
	os.Exit(m.Run())
}

func TestAnOrderSurvivesTheKillOfItsOwner(t *testing.T) {
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	var out strings.Builder
	require.NoError(t, run(t.Context(), &out))
	nodes := regexp.MustCompile(`kill -9 \d+ \((n\d)\)\nAfter .*, (n\d) has the order`).FindStringSubmatch(out.String())
	require.Len(t, nodes, 3, out.String())
	require.NotEqual(t, nodes[1], nodes[2])
	require.Contains(t, out.String(), "Nothing was lost or repeated")
	left, err := os.ReadDir(temp)
	require.NoError(t, err)
	require.Empty(t, left)
}
