package catalog

import "github.com/baton/baton/messages/storepb"

// erasuresName is the name of the document of erasures.
const erasuresName = "$erasures"

// Erasures returns the document of erasures, which is nil until the first.
func (s *State) Erasures() *storepb.Erasures { return s.erasures }
