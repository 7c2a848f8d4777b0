// Package customer is an entity with personal data: an address that is gone from every copy once the customer is erased.
package customer

import (
	"strings"

	"github.com/baton/baton/actors"
	"github.com/baton/baton/messages"
)

// Entity is the customer. Its ID is the subject of its personal data.
var Entity = actors.Define("customer", actors.Decide(State.register), actors.Apply((*State).registered))

// The rejections. Their texts are stored plain, so they never quote the address.
var (
	ErrBadEmail     = messages.Reject("customer.bad_email", "give an email address")
	ErrOtherSubject = messages.Reject("customer.other_subject", "the address must belong to this customer")
)

// Register gives a customer an address, or a new one.
type Register struct {
	Email messages.Personal[string] `json:"email"`
}

// Registered says what a customer's address is from now on.
type Registered struct {
	Email messages.Personal[string] `json:"email"`
}

// MessageName implements messages.Named.
func (Register) MessageName() string { return "customer.Register" }

// MessageName implements messages.Named.
func (Registered) MessageName() string { return "customer.Registered" }

// State is what is known of a customer.
type State struct {
	Email messages.Personal[string] `json:"email"`
}

func (State) register(d *actors.Decision, c Register) error {
	if address, _ := c.Email.Get(); !strings.Contains(address, "@") {
		return ErrBadEmail
	} else if c.Email.Subject() != d.ID() {
		return ErrOtherSubject
	}
	d.Emit(Registered(c))
	return nil
}

func (s *State) registered(e Registered) { s.Email = e.Email }
