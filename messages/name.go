package messages

import (
	"reflect"

	"google.golang.org/protobuf/proto"

	"github.com/baton/baton/internal/fault"
)

const maxName = 200

// CheckName returns an error unless name can name a message, definition, timer, call or key.
func CheckName(name string) error {
	ok := name != "" && len(name) <= maxName
	for i := 0; ok && i < len(name); i++ {
		c := name[i]
		letter := 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
		ok = letter || i > 0 && ('0' <= c && c <= '9' || c == '.' || c == '-' || c == '_')
	}
	if !ok {
		return fault.Invalid.Errorf("%.60q is not a valid name: use up to %d letters, digits, dots, dashes and underscores, starting with a letter", name, maxName)
	}
	return nil
}

// Name returns the name under which a message is stored.
func Name(message any) (string, error) {
	switch m := message.(type) {
	case proto.Message:
		return string(proto.MessageName(m)), nil
	case Named:
		if v := reflect.ValueOf(m); v.Kind() == reflect.Pointer && v.IsNil() {
			m = reflect.New(v.Type().Elem()).Interface().(Named)
		}
		name := m.MessageName()
		return name, CheckName(name)
	}
	return "", fault.UnknownType.Errorf("%T is not a message: give it a MessageName method with a value receiver, or pass a pointer to a protobuf message", message)
}
