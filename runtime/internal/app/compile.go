package app

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/machine"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/journal/repair"
	"github.com/baton/baton/messages"
)

type compiler struct {
	*App
	versions []*machine.Version
	plans    []*machine.Plan
	faults   Faults
}

// Faults gathers what is wrong, so that one error can name it all.
type Faults []string

// Add records each error that is not nil as a fault of a subject.
func (f *Faults) Add(subject string, errs ...error) {
	for _, err := range errs {
		if err != nil {
			f.Addf(subject, "%s", err)
		}
	}
}

// Addf records a fault of a subject.
func (f *Faults) Addf(subject, format string, args ...any) {
	*f = append(*f, subject+": "+fmt.Sprintf(format, args...))
}

// Err returns an error of a class that lists the faults under a heading, or nil if there are none.
func (f Faults) Err(class *fault.Error, heading string) error {
	if len(f) == 0 {
		return nil
	}
	return class.Errorf("%s:\n  %s", heading, strings.Join(slices.Compact(slices.Sorted(slices.Values(f))), "\n  "))
}

// Compile checks and indexes definitions. Its error names every fault. With fakeCalls, calls need no binding.
func Compile(definitions []messages.Definition, bindings []*machine.Binding, limits machine.Limits, fakeCalls bool) (*App, error) {
	c := &compiler{App: &App{
		Host:     machine.Host{Limits: limits, Context: messages.NewContext(), Owners: map[string]string{}, Events: map[string]bool{}, Bindings: map[string]*machine.Binding{}},
		Entities: map[string]*machine.Entity{}, Families: map[string]*Family{}, Plans: map[[2]keys.Version]*machine.Plan{},
		Schedules: map[string]*machine.Schedule{}, Calls: map[string]*machine.Call{},
		Types: map[string]*messages.Type{}, Routes: map[string][]Route{},
		Projections: map[ProjectionName]*machine.Projection{}, Projected: map[string]bool{}, Transforms: map[string]*repair.Transform{},
	}}
	c.FakeCalls = fakeCalls
	for i, d := range definitions {
		c.add(i, d)
	}
	for _, b := range bindings {
		c.bind(b)
	}
	c.formFamilies()
	for _, plan := range c.plans {
		c.addPlan(plan)
	}
	c.indexForms()
	c.checkReceivers()
	return c.App, c.faults.Err(fault.Definition, "the app's definitions are wrong")
}

func (c *compiler) add(i int, d messages.Definition) {
	if v := reflect.ValueOf(d); d == nil || v.Kind() == reflect.Pointer && v.IsNil() {
		c.faults.Addf(fmt.Sprint("definition ", i+1), "it is nil")
		return
	}
	subject := d.Describe()
	switch d := d.(type) {
	case interface{ Machine() *machine.Entity }:
		c.addEntity(subject, d.Machine())
	case interface{ Machine() *machine.Version }:
		c.addVersion(subject, d.Machine())
	case interface{ Machine() *machine.Projection }:
		c.addProjection(subject, d.Machine())
	case interface{ Machine() *machine.Plan }:
		c.plans = append(c.plans, d.Machine())
	case interface{ Machine() *machine.Schedule }:
		s := d.Machine()
		c.faults.Add(subject, append(s.Faults, messages.CheckName(s.Name), once(c.Schedules, s.Name, s))...)
		c.addType(subject, s.Type)
	case *messages.Conversion:
		c.addConversion(subject, d)
	case *repair.Transform:
		c.faults.Add(subject, d.Err(), once(c.Transforms, d.Name(), d))
		for _, t := range d.Types() {
			c.addType(subject, t)
		}
	default:
		c.faults.Addf(subject, "a %T is not an entity, a process version, a plan, a projection, a schedule, an upcast or a transform", d)
	}
}

func once[K comparable, V any](m map[K]*V, key K, value *V) error {
	if m[key] != nil {
		return errors.New("it is in the app twice")
	}
	m[key] = value
	return nil
}

func (c *compiler) addEntity(subject string, e *machine.Entity) {
	c.faults.Add(subject, append(e.Faults, messages.CheckName(e.Name), once(c.Entities, e.Name, e))...)
	c.checkStored(subject, "its state", e.State.Type)
	for name, rule := range e.Commands {
		c.addType(subject, rule.Type)
		c.own(name, e.Name)
	}
	for name, rule := range e.Events {
		c.Events[name] = true
		c.addType(subject, rule.Type)
	}
}

func (c *compiler) addVersion(subject string, v *machine.Version) {
	c.faults.Add(subject, append(v.Faults, messages.CheckName(v.Process))...)
	if slices.ContainsFunc(c.versions, func(other *machine.Version) bool { return other.Version == v.Version }) {
		c.faults.Addf(subject, "it is in the app twice")
		return
	}
	c.versions = append(c.versions, v)
	c.checkStored(subject, "its state", v.State.Type)
	for _, rule := range v.Rules {
		if rule.Type != nil {
			c.addType(subject, rule.Type)
		}
		if rule.Call != nil {
			c.addCall(rule.Call)
		}
	}
}

func (c *compiler) addType(subject string, t *messages.Type) {
	known := c.Types[t.Name]
	switch {
	case t.Name == "":
	case known == nil:
		c.Types[t.Name] = t
		c.checkStored("message "+t.Name, "its type", t)
	case base(known.Go) != base(t.Go):
		types := []string{known.Go.String(), t.Go.String()}
		c.faults.Addf("message "+t.Name, "both %s and %s have this name", slices.Min(types), slices.Max(types))
	}
	if t.Codec == messages.Protobuf && t.Go.Kind() != reflect.Pointer {
		c.faults.Addf(subject, "the protobuf message %s must be passed by pointer", t.Go)
	}
}

func base(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}

func (c *compiler) checkStored(subject, what string, t *messages.Type) {
	_, errs := t.Shape()
	for _, err := range errs {
		c.faults.Addf(subject, "in %s %s, %s", what, t.Go, strings.TrimPrefix(err.Error(), "$."))
	}
}

func (c *compiler) addCall(call *machine.Call) {
	subject := "call " + call.Name
	if known := c.Calls[call.Name]; known != nil {
		if known.In.Go != call.In.Go || known.Out.Go != call.Out.Go || known.Ask != call.Ask || known.Retry != call.Retry {
			c.faults.Addf(subject, "two different calls have this name")
		}
		return
	}
	c.Calls[call.Name] = call
	c.faults.Add(subject, append(call.Faults, messages.CheckName(call.Name))...)
	if call.Ask {
		c.addType(subject, call.In)
		c.addType(subject, call.Out)
		c.Events[call.Out.Name] = true
	} else {
		c.checkStored(subject, "its input", call.In)
		c.checkStored(subject, "its result", call.Out)
	}
}

func (c *compiler) bind(b *machine.Binding) {
	if b.Call == nil {
		c.faults.Addf("Config.Calls", "a binding is the zero Binding")
		return
	}
	c.addCall(b.Call)
	switch subject := "call " + b.Call.Name; {
	case b.Call.Ask:
		c.faults.Addf(subject, "it is an ask, which an entity or a process serves: remove its binding")
	case b.Do == nil:
		c.faults.Addf(subject, "it is bound to a nil function")
	case b.Concurrency < 0 || b.PerSecond < 0 || math.IsNaN(b.PerSecond):
		c.faults.Addf(subject, "its binding has a negative limit")
	case c.Bindings[b.Call.Name] != nil:
		c.faults.Addf(subject, "it is bound twice")
	}
	c.Bindings[b.Call.Name] = b
}

func (c *compiler) own(command, owner string) {
	if other, taken := c.Owners[command]; taken && other != owner {
		c.faults.Addf("command "+command, "both %s and %s take it, and a command has one owner", min(other, owner), max(other, owner))
	}
	c.Owners[command] = owner
}

func (c *compiler) checkReceivers() {
	for name, call := range c.Calls {
		if _, err := c.Owner(call.In.Name); call.Ask && call.In.Name != "" {
			c.faults.Add("ask "+name, err)
		} else if !call.Ask && c.Bindings[name] == nil && !c.FakeCalls {
			c.faults.Addf("call "+name, "it has a rule but no code: add its binding to Config.Calls")
		}
	}
	for name, s := range c.Schedules {
		if _, err := c.Owner(s.Type.Name); s.Type.Name != "" {
			c.faults.Add("schedule "+name, err)
		}
	}
}

func (c *compiler) addPlan(p *machine.Plan) {
	subject := fmt.Sprintf("plan from %s to %s", p.From, p.To)
	if c.faults.Add(subject, p.Faults...); p.From.State == nil || p.To.State == nil {
		return
	}
	for _, end := range []*machine.Version{p.From, p.To} {
		if v := c.Version(end.Version); v == nil {
			c.faults.Addf(subject, "%s is not in the app: add it, or a retired version in its place", end)
		} else if v.State.Go != end.State.Go {
			c.faults.Addf(subject, "the app's %s has the state %s, and the plan's has %s", end, v.State.Go, end.State.Go)
		} else if end == p.To && (v.Retired() || !slices.Equal(triggers(v), triggers(end))) {
			c.faults.Addf(subject, "the app's %s is retired, or has other rules than the plan's", end)
		}
	}
	from, to := c.Families[p.From.Process], c.Families[p.To.Process]
	switch {
	case p.From.Version == p.To.Version:
		c.faults.Addf(subject, "it leads nowhere")
	case from != nil && to != nil && from != to:
		c.faults.Addf(subject, "the two are different processes: mark the new one with Replaces(%q)", p.From.Process)
	case once(c.Plans, [2]keys.Version{p.From.Version, p.To.Version}, p) != nil:
		c.faults.Addf(subject, "there are two, and a pair of versions has one plan")
	}
}

func triggers(v *machine.Version) []machine.Trigger {
	return slices.SortedFunc(maps.Keys(v.Rules), func(a, b machine.Trigger) int {
		return cmp.Or(cmp.Compare(a.On, b.On), cmp.Compare(a.Name, b.Name))
	})
}
