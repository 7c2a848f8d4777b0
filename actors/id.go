package actors

import (
	"encoding/binary"

	"github.com/google/uuid"
)

// ID returns a version 5 UUID that depends only on the parts and their order, for a stream that
// several values name together. ID("ab", "c") and ID("a", "bc") differ. The result never changes between releases.
func ID(parts ...string) string {
	name := append(make([]byte, 0, 128), "baton"...)
	for _, part := range parts {
		name = append(binary.AppendUvarint(name, uint64(len(part))), part...)
	}
	return uuid.NewSHA1(uuid.NameSpaceOID, name).String()
}
