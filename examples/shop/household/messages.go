package household

// Reserve asks for bags out of today's.
type Reserve struct {
	Order string `json:"order"`
	Bags  int    `json:"bags"`
}

// Release gives back an order's bags. It does nothing if they are back already, or a later day has opened.
type Release struct {
	Order string `json:"order"`
}

// DayOpened begins a day, with its first reservation.
type DayOpened struct {
	Day   string `json:"day"`
	Limit int    `json:"limit"`
}

// Reserved says that an order holds bags.
type Reserved struct {
	Order string `json:"order"`
	Day   string `json:"day"`
	Bags  int    `json:"bags"`
}

// Released says that an order's bags are back in their day.
type Released struct {
	Order string `json:"order"`
	Day   string `json:"day"`
	Bags  int    `json:"bags"`
}

// OrderID routes the event to its order's process.
func (e Reserved) OrderID() string { return e.Order }

// MessageName implements messages.Named.
func (Reserve) MessageName() string { return "household.Reserve" }

// MessageName implements messages.Named.
func (Release) MessageName() string { return "household.Release" }

// MessageName implements messages.Named.
func (DayOpened) MessageName() string { return "household.DayOpened" }

// MessageName implements messages.Named.
func (Reserved) MessageName() string { return "household.Reserved" }

// MessageName implements messages.Named.
func (Released) MessageName() string { return "household.Released" }
