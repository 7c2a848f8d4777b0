package api

import "time"

// NewErasure asks for a subject's personal data to be erased.
type NewErasure struct {
	Subject string `json:"subject"`
	// Who and Why go into the audit trail and the event, which are kept for good.
	Who string `json:"who,omitzero"`
	Why string `json:"why,omitzero"`
	// Preview changes nothing, and only finds the key.
	Preview bool `json:"preview,omitzero"`
}

// Erasure names a key that has been destroyed, or in a preview, would be.
type Erasure struct {
	Subject string `json:"subject"`
	// Key is the key's ID. It is left out if the subject had no key, and so nothing to erase.
	Key string `json:"key,omitzero"`
	// Time is set in the list of erasures.
	Time time.Time `json:"time,omitzero"`
}

// Erasures lists the keys that have been destroyed.
type Erasures struct {
	Erasures []Erasure `json:"erasures"`
	Tail
}

// NewSweep asks for a sweep of the key store.
type NewSweep struct {
	Who string `json:"who,omitzero"`
	Why string `json:"why,omitzero"`
}

// KeyStatus is where erasures and sweeps stand. See runtime.KeyStatus.
type KeyStatus struct {
	Erased    int       `json:"erased"`
	Erasing   int       `json:"erasing"`
	Unswept   int       `json:"unswept"`
	SweepDue  time.Time `json:"sweep_due,omitzero"`
	LastSweep time.Time `json:"last_sweep,omitzero"`
	Sweeping  bool      `json:"sweeping"`
	Copied    int       `json:"copied"`
}
