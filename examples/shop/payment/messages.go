package payment

// Placed starts an order, which has WithinMS milliseconds to be paid.
type Placed struct {
	Order    string `json:"order"`
	WithinMS int64  `json:"within_ms"`
}

// ItemAdded puts an item in an order's basket.
type ItemAdded struct {
	Order string `json:"order"`
	Item  int64  `json:"item"`
}

// Paid says that an order's money has come.
type Paid struct {
	Order string `json:"order"`
}

func (e Placed) id() string    { return e.Order }
func (e ItemAdded) id() string { return e.Order }
func (e Paid) id() string      { return e.Order }

// MessageName implements messages.Named.
func (Placed) MessageName() string { return "payment.Placed" }

// MessageName implements messages.Named.
func (ItemAdded) MessageName() string { return "payment.ItemAdded" }

// MessageName implements messages.Named.
func (Paid) MessageName() string { return "payment.Paid" }
