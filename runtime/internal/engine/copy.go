package engine

// CopyBytes is the size of the batches in which a copy of the store is written. It follows the memory for requests.
func (e *Engine) CopyBytes() int { return int(min(e.admitBytes/16, 2<<20)) }
