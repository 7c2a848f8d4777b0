package keys

// Subscription is the key of a named subscription. Its name has no length, so that the rows sort by it.
func Subscription(name string) string { return string(append(Home.table('S'), name...)) }

// Subscriptions is the named subscriptions. The name is the rest of a key.
func Subscriptions() Range { return Home.table('S').under() }
