package api

// Cluster is a cluster as one node sees it.
type Cluster struct {
	// Self is the node that answers.
	Self    string   `json:"self"`
	Members []Member `json:"members"`
	// Partitions is in the order of their numbers, from 0.
	Partitions []Partition `json:"partitions"`
	// Streams is JetStream's. It is empty while that has no quorum.
	Streams []LogStream `json:"streams"`
}

// Member is one node of a cluster. See runtime.Member.
type Member struct {
	Name     string   `json:"name"`
	Up       bool     `json:"up"`
	Started  bool     `json:"started"`
	Draining bool     `json:"draining"`
	Lacks    []string `json:"lacks,omitempty"`
	Outdated string   `json:"outdated,omitzero"`
	Owns     int      `json:"owns"`
	Load     float64  `json:"load"`
}

// Partition is where a partition lives. See runtime.PartitionStatus.
type Partition struct {
	Owner  string   `json:"owner"`
	Placed []string `json:"placed"`
	Ready  []string `json:"ready"`
	Load   float64  `json:"load"`
}

// LogStream is one of a cluster's JetStream streams. See runtime.StreamStatus.
type LogStream struct {
	Name    string   `json:"name"`
	Bytes   uint64   `json:"bytes"`
	Leader  string   `json:"leader"`
	Current []string `json:"current"`
	Behind  []string `json:"behind"`
}
