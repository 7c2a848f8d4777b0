package journal_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages/personalpb"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/messages/takeoverpb"
)

// These bytes are in every store. A change to them needs a new format version and a migration.
func TestATurnIsAsStored(t *testing.T) {
	w, s := memoryStore(t).Writer(0), journal.Stream{Name: "n", ID: "a"}
	w.Append(journal.TailOf(w, s), &storepb.Turn{
		Time: 1, Correlation: "co", Causation: "ca", Led: true, Process: "p", Version: 2, Metadata: map[string]string{"k": "v"},
		Records: []*storepb.Record{
			{Kind: storepb.Record_EVENT_RECEIVED, Type: "T", Data: []byte("{}")},
			{Kind: storepb.Record_TIMER_STARTED, Name: "t", Tag: "g", Due: 9},
		},
	})
	batch, err := w.Seal()
	require.NoError(t, err)
	rows := map[string]string{}
	batch.Each(func(key string, value []byte, _ bool) { rows[key] = string(value) })

	const zeros = "\x00\x00\x00\x00\x00\x00\x00"
	assert.Equal(t, map[string]string{
		"\x00c\x02co\x01n\x01a" + zeros + "\x01": "",
		"\x00f" + zeros + "\x02":                 "\x0a\x0a\x0a\x01n\x12\x01a\x18\x02\x20\x02",
		"\x00h\x01n\x01a":                        "",
		"\x00t\x01n\x01a" + zeros + "\x02": "\x0a\x09\x08\x01\x12\x01T\x22\x02{}" +
			"\x0a\x11\x08\x05\x2a\x01t\x32\x01g\x39\x09" + zeros +
			"\x10\x02\x19\x01" + zeros + "\x22\x02co\x2a\x02ca\x30\x01\x3a\x01p\x40\x02\x4a\x06\x0a\x01k\x12\x01v",
	}, rows)
}

// storedFields lists the number of each field and enum value.
func storedFields(all protoreflect.MessageDescriptors) (lines []string) {
	for i := range all.Len() {
		m := all.Get(i)
		for j := range m.Fields().Len() {
			f := m.Fields().Get(j)
			lines = append(lines, fmt.Sprint(f.FullName(), " ", f.Number(), " ", f.Cardinality(), " ", f.Kind()))
		}
		for j := range m.Enums().Len() {
			for values, k := m.Enums().Get(j).Values(), 0; k < values.Len(); k++ {
				lines = append(lines, fmt.Sprint(values.Get(k).FullName(), " ", values.Get(k).Number()))
			}
		}
		lines = append(lines, storedFields(m.Messages())...)
	}
	return lines
}

// A field may be added, and then belongs in the file too. None may be removed, renumbered or given another type.
func TestStoredFieldsKeepTheirNumbers(t *testing.T) {
	var have []string
	for _, file := range []protoreflect.FileDescriptor{
		storepb.File_messages_storepb_journal_proto, storepb.File_messages_storepb_stream_proto,
		storepb.File_messages_storepb_message_proto, storepb.File_messages_storepb_catalog_proto,
		storepb.File_messages_storepb_subscription_proto, storepb.File_messages_storepb_cluster_proto,
		storepb.File_messages_storepb_projection_proto,
		storepb.File_messages_storepb_repair_proto,
		storepb.File_messages_storepb_copy_proto,
		storepb.File_messages_storepb_personal_proto, personalpb.File_messages_personalpb_personal_proto,
		takeoverpb.File_messages_takeoverpb_takeover_proto,
	} {
		have = append(have, storedFields(file.Messages())...)
	}
	pinned, err := os.ReadFile("testdata/stored_fields.txt")
	require.NoError(t, err)
	want := strings.Split(strings.TrimSpace(string(pinned)), "\n")
	unpinned := slices.DeleteFunc(slices.Clone(have), func(line string) bool { return slices.Contains(want, line) })
	if len(unpinned) > 0 {
		t.Errorf("add these lines to the file:\n%s", strings.Join(unpinned, "\n"))
	}
	assert.Empty(t, slices.DeleteFunc(want, func(line string) bool { return slices.Contains(have, line) }))
}
