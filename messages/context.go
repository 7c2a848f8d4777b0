package messages

import "bytes"

// Context is what one node needs, beside the bytes, to store and read values: its app's conversions, and the keys of personal data.
// A nil Context has none. It does not change once its node is open.
type Context struct {
	lineage *lineage
	sealer  *sealer
}

// Bind returns e as a value of this context, which Decode then uses. What a node returns is bound already.
func (c *Context) Bind(e Encoded) Encoded {
	e.context = c
	return e
}

// Carrier is a message that holds other stored values. Decoding tells it their context.
type Carrier interface{ BindCarried(*Context) }

// Context returns the context that e is bound to, or nil.
func (e Encoded) Context() *Context { return e.context }

// Equal reports whether two values are stored alike, whatever their contexts.
func (e Encoded) Equal(other Encoded) bool {
	return e.Type == other.Type && e.Codec == other.Codec && bytes.Equal(e.Data, other.Data)
}
