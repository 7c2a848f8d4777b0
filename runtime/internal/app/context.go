package app

import "github.com/baton/baton/messages"

// With returns the same definitions under another codec context. The app must not have encoded anything yet.
func (a *App) With(c *messages.Context) *App {
	twin := shallow(a)
	twin.Context = c
	return twin
}

func shallow[T any](p *T) *T { return new(*p) }
