package repairtest

import (
	"io"
	"testing"

	"github.com/baton/baton/actors"
	"github.com/baton/baton/journal/projection"
	"github.com/baton/baton/journal/repair"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/internal/behaviourtest/suite"
)

type (
	Register   struct{ Email messages.Personal[string] }
	Registered Register
)

func (Register) MessageName() string   { return "t.Register" }
func (Registered) MessageName() string { return "t.Registered" }

func TestPersonalDataStaysErasableThroughEveryRepair(t *testing.T) {
	person := actors.Define("account",
		actors.Decide(func(_ Register, d *actors.Decision, c Register) error { d.Emit(Registered(c)); return nil }),
		actors.Apply(func(s *Register, e Registered) { *s = Register(e) }))
	again := repair.Define("again", repair.Map(func(e Registered) Registered { return e }))
	f := start(suite.Embedded(t), runtime.App{person, again})
	email := func() string {
		s, _, err := person.Load(f.ctx, f.Node, "a")
		f.NoError(err)
		address, _ := s.Email.Get()
		return address
	}
	f.send("a", Register{messages.NewPersonal("a", "typo@example.com")})
	f.repair(fixing("a", 1, repair.Correct(1, Registered{messages.NewPersonal("a", "right@example.com")})))
	f.repair(inPlace(again, "a"))
	r := f.repair(closing("a"))
	f.Equal("right@example.com", email())
	file, err := r.OpenArchive(f.ctx, person.Stream("a"))
	f.NoError(err)
	text, err := io.ReadAll(file)
	f.NoError(err)
	f.NoError(file.Close())
	f.NotContains(string(text), "example.com")

	f.NoError(f.Erase(f.ctx, "a"))
	f.Empty(email())
	archived, err := messages.Decode[Registered](f.archived(r, "a")[1].Encoded)
	f.NoError(err)
	f.True(archived.Email.Erased())
	f.repair(closing("a"))
}

func (both) TestRulesReadAClosedStateWithAPersonalField(t suite.T) {
	person := actors.Define("account",
		actors.Decide(func(_ Register, d *actors.Decision, c Register) error { d.Emit(Registered(c)); return nil }),
		actors.Apply(func(s *Register, e Registered) { *s = Register(e) }))
	emails := projection.Define("emails", 1,
		projection.OnAt(projection.ByStream, func(r *Register, e Registered, _ projection.At) { *r = Register(e) }),
		projection.OnState("account", projection.ByStream, func(r *Register, s Register, _ projection.At) { *r = s }),
		projection.OnState("other", projection.ByStream, func(r *Register, _ balance, _ projection.At) { *r = Register{} }))
	same := repair.Define("same", repair.MapState("account", func(s Register) Register { return s }))
	f := start(t, runtime.App{person, emails, same})
	email := func() messages.Personal[string] {
		f.settle()
		return collect(t, emails.Scan(f.ctx, f.Node, projection.Query{}))[0].Value.Email
	}
	f.send("a", Register{messages.NewPersonal("a", "ada@example.com")})
	f.repair(closing("a"))
	f.repair(inPlace(same, "a"))
	address, _ := email().Get()
	f.Equal("ada@example.com", address)
	f.NotContains(string(f.records("a")[1].Data), "example.com")

	f.NoError(f.Erase(f.ctx, "a"))
	f.repair(inPlace(same, "a"))
	f.True(email().Erased())
}
