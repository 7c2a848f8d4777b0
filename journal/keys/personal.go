package keys

// Keyed is the key of the row which says that an embedded store has a key store.
func Keyed() string { return string(Home.table('E')) }

// Subject is the key of a subject's row in the key store and in a backup. It is outside all partitions.
func Subject(subject string) string { return "\xffsubject" + subject }

// Subjects is those rows.
func Subjects() Range { return Under(Subject("")) }
