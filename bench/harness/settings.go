package harness

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/baton/baton/bench/report"
)

// Settings describe one run. Each is read from the environment variable named beside it.
type Settings struct {
	Peer       string          // PEER: the name in the table.
	Workload   report.Workload // WORKLOAD
	DataDir    string          // DATA_DIR: the store goes here, and all of it counts as disk use.
	ServerAddr string          // SERVER_ADDR: HOST:PORT of the runtime's server, if it has one. Several are separated by spaces.
	ServerPIDs []int           // SERVER_PIDS: the processes whose memory is reported.
	RunPID     int             // RUN_PID: the CPU time of this process and its descendants is reported.
	AdminAddr  string          // ADMIN_ADDR: HOST:PORT of that server's administration.

	Duration  time.Duration // DURATION: how long commands, and sagas at the fixed rate, are measured.
	Sustain   time.Duration // SUSTAIN: how long sagas run under full load.
	Rate      int           // RATE: the sagas that arrive each second at the fixed rate.
	Clients   []int         // CLIENTS: the numbers of concurrent clients to choose from.
	Instances int           // INSTANCES: how many instances a takeover moves.
	PayWithin time.Duration // PAY_WITHIN: how long each of them waits for its payment.

	// Slack is how late a timer may fire. The takeover pauses as long before it moves anything, so
	// a timer that a move restarted fires too late to pass.
	Slack time.Duration
}

// ReadSettings reads the settings through getenv, and fills in the defaults.
func ReadSettings(getenv func(name string) string) (Settings, error) {
	var problems []error
	count := func(name, text string) int {
		n, err := strconv.Atoi(text)
		if err != nil || n <= 0 {
			problems = append(problems, fmt.Errorf("%s: %q is not a positive number", name, text))
		}
		return n
	}
	duration := func(name string, fallback time.Duration) time.Duration {
		text := getenv(name)
		if text == "" {
			return fallback
		}
		d, err := time.ParseDuration(text)
		if err != nil || d <= 0 {
			problems = append(problems, fmt.Errorf("%s: %q is not a positive duration, such as 10s", name, text))
		}
		return d
	}

	s := Settings{
		Peer:       getenv("PEER"),
		Workload:   report.Workload(getenv("WORKLOAD")),
		DataDir:    getenv("DATA_DIR"),
		ServerAddr: getenv("SERVER_ADDR"),
		AdminAddr:  getenv("ADMIN_ADDR"),
		Duration:   duration("DURATION", 6*time.Second),
		Sustain:    duration("SUSTAIN", time.Minute),
		Rate:       count("RATE", cmp.Or(getenv("RATE"), "500")),
		RunPID:     count("RUN_PID", cmp.Or(getenv("RUN_PID"), strconv.Itoa(os.Getpid()))),
		Instances:  count("INSTANCES", cmp.Or(getenv("INSTANCES"), "10000")),
		Slack:      3 * time.Second,
	}
	if getenv("SUSTAIN") == "" && getenv("DURATION") != "" {
		s.Sustain = 3 * s.Duration
	}
	s.PayWithin = duration("PAY_WITHIN", 10*time.Second+time.Duration(s.Instances)*3*time.Millisecond)
	for text := range strings.FieldsSeq(cmp.Or(strings.TrimSpace(getenv("CLIENTS")), "4 64 256 1024")) {
		s.Clients = append(s.Clients, count("CLIENTS", text))
	}
	for text := range strings.FieldsSeq(getenv("SERVER_PIDS")) {
		s.ServerPIDs = append(s.ServerPIDs, count("SERVER_PIDS", text))
	}
	if s.Workload != report.Saga && s.Workload != report.Commands && s.Workload != report.Takeover {
		problems = append(problems, fmt.Errorf("WORKLOAD: %q is not saga, commands or takeover", s.Workload))
	}
	if s.DataDir == "" {
		problems = append(problems, errors.New("DATA_DIR: name an empty directory, or use make bench"))
	}
	return s, errors.Join(problems...)
}
