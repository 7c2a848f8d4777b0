package catalog

import (
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
)

// erasuresName is the name of the document of erasures.
const erasuresName = keys.Erasures

// Erasures returns the document of erasures, which is nil until the first.
func (s *State) Erasures() *storepb.Erasures { return s.erasures }
