package replica

import (
	"errors"
	"slices"

	"github.com/klauspost/compress/s2"

	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
)

// encodeBatch returns a batch as the log carries it. An empty one has no bytes.
func encodeBatch(writes *storepb.Writes) ([]byte, error) {
	plain, err := writes.MarshalVT()
	if err != nil || len(plain) == 0 {
		return nil, err
	}
	return s2.Encode(nil, plain), nil
}

func decodeBatch(data []byte, p keys.Partition) (*storepb.Writes, error) {
	writes := &storepb.Writes{}
	if len(data) == 0 {
		return writes, nil
	}
	plain, err := s2.Decode(nil, data)
	if err == nil {
		err = writes.UnmarshalVT(plain)
	}
	foreign := func(key []byte) bool { return len(key) == 0 || keys.Partition(key[0]) != p }
	switch {
	case err != nil:
		return nil, err
	case len(writes.Keys) != len(writes.Values):
		return nil, errors.New("its keys and values differ in number")
	case slices.ContainsFunc(writes.Keys, foreign) || slices.ContainsFunc(writes.Deletes, foreign):
		return nil, errors.New("it has a key outside its partition")
	}
	return writes, nil
}
