package api

import "time"

// CodeMoved is the code of runtime.ErrMoved.
const CodeMoved = "try_again.moved"

// CopyPlan says what a copy of the store changes.
type CopyPlan struct {
	// Partitions is the new store's number. Zero keeps the old one's.
	Partitions int `json:"partitions,omitzero"`
	// Transform names one of the app's transforms.
	Transform  string `json:"transform,omitzero"`
	CloseBooks bool   `json:"close_books,omitzero"`
	AcceptLoss bool   `json:"accept_loss,omitzero"`
}

// NewCopy asks for a copy of the store, or goes on with one.
type NewCopy struct {
	// Name is that of the new store's folder, among the node's copies.
	Name string `json:"name"`
	CopyPlan
	NoCutOver bool   `json:"no_cut_over,omitzero"`
	Who       string `json:"who"`
	Why       string `json:"why"`
}

// CopyProgress is runtime.CopyProgress.
type CopyProgress struct {
	Stage       string `json:"stage"`
	Total       int64  `json:"total"`
	Read        int64  `json:"read"`
	Written     int64  `json:"written"`
	Changed     int64  `json:"changed"`
	Dropped     int64  `json:"dropped"`
	Moved       int64  `json:"moved"`
	BooksClosed int64  `json:"books_closed"`
	PauseMS     int64  `json:"pause_ms"`
}

// CopyPreview is what a copy would do.
type CopyPreview struct {
	CopyProgress
	Samples []CopySample `json:"samples"`
	// Strands names the projections whose later rebuild would miss the archived events.
	Strands []string `json:"strands,omitempty"`
}

// CopySample is an event that the transform does not leave as it is. Each copy has its new stream, and the event's ID.
type CopySample struct {
	Event  Record   `json:"event"`
	Copies []Record `json:"copies"`
}

// Copy is what a store knows of its copy.
type Copy struct {
	// Phase is none, followed, paused or replaced.
	Phase string    `json:"phase"`
	Dir   string    `json:"dir,omitzero"`
	Who   string    `json:"who,omitzero"`
	Why   string    `json:"why,omitzero"`
	Began time.Time `json:"began,omitzero"`
	// Progress is known to the node that runs the copy.
	Progress *CopyProgress `json:"progress,omitzero"`
}

// CancelCopy says who ends a copy, and why.
type CancelCopy struct {
	Who string `json:"who"`
	Why string `json:"why"`
}
