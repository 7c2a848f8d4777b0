package repair

import (
	"strings"
	"time"
	"unicode/utf8"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal"
)

// AuditStream is the name of the one stream that holds the audit trail. Its ID is AuditID.
const (
	AuditStream = "$audit"
	AuditID     = "trail"
)

const maxOperatorText = 4096

// Operator says who asks for an operation, and why. Baton records both as they are given.
type Operator struct {
	Who string `json:"who"`
	Why string `json:"why"`
}

// Check returns an error unless both are text of up to 4,096 bytes.
func (o Operator) Check() error {
	switch {
	case strings.TrimSpace(o.Who) == "" || strings.TrimSpace(o.Why) == "":
		return fault.Invalid.Errorf("the audit record needs who asks for this, and why")
	case max(len(o.Who), len(o.Why)) > maxOperatorText:
		return fault.TooLarge.Errorf("who and why have up to %d bytes each", maxOperatorText)
	case !utf8.ValidString(o.Who) || !utf8.ValidString(o.Why):
		return fault.Invalid.Errorf("who or why is not valid UTF-8")
	}
	return nil
}

// Audited is the audit record of an operation. It is kept for good, so it must hold no personal data.
type Audited struct {
	Operator
	// Operation is the kind, such as "correct", and ID is one of that kind.
	Operation string `json:"operation"`
	ID        string `json:"id,omitempty"`
	// Target is what it works on.
	Target string `json:"target,omitempty"`
	// Outcome is empty in the record of an operation's start.
	Outcome string `json:"outcome,omitempty"`
}

// MessageName implements messages.Named.
func (Audited) MessageName() string { return "baton.Audited" }

// AuditEntry is an audit record with its place in the trail.
type AuditEntry struct {
	Seq  journal.Seq `json:"seq"`
	Time time.Time   `json:"time"`
	Audited
}
