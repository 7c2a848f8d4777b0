// Command dbos runs the workloads on DBOS Transact, over PostgreSQL or SQLite.
// It is given no Conductor setting, so it contacts nothing else.
package main

import (
	"context"
	"database/sql"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"
	_ "github.com/dbos-inc/dbos-transact-golang/dbos/driver/sqlite"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/baton/baton/bench/harness"
)

const (
	createCounters = `CREATE TABLE counters (k TEXT PRIMARY KEY, n BIGINT NOT NULL)`
	increment      = `INSERT INTO counters VALUES ($1, 1) ON CONFLICT (k) DO UPDATE SET n = counters.n + 1 RETURNING n`
)

func main() { harness.Main(open) }

type app struct {
	dbos     dbos.Context
	counters *dbos.DataSource
	calls    *harness.Calls
}

func open(ctx context.Context, env harness.Env) (harness.Peer, error) {
	a := &app{calls: env.Calls}
	config := dbos.Config{
		AppName: "bench", ApplicationVersion: "v1", ExecutorID: "v1",
		Logger: slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError})),
	}
	var err error
	switch env.Peer {
	case "dbos-postgres":
		err = a.openPostgres(ctx, config, env.ServerAddr)
	case "dbos-sqlite":
		err = a.openSQLite(ctx, config, env.DataDir)
	default:
		err = fmt.Errorf("PEER: %q is not dbos-postgres or dbos-sqlite", env.Peer)
	}
	if err != nil {
		return harness.Peer{}, err
	}

	saga, incr := a.saga, a.incr
	dbos.RegisterWorkflow(a.dbos, saga)
	dbos.RegisterWorkflow(a.dbos, incr)
	return harness.Peer{
		Saga: func(_ context.Context, order harness.Order) error {
			_, err := run(a.dbos, saga, order, dbos.WithWorkflowID(order.ID))
			return err
		},
		Incr:  func(_ context.Context, key string) (int64, error) { return run(a.dbos, incr, key) },
		Close: func() error { return dbos.Shutdown(a.dbos, 10*time.Second) },
	}, dbos.Launch(a.dbos)
}

func (a *app) openPostgres(ctx context.Context, config dbos.Config, addr string) error {
	pool, err := pgxpool.New(ctx, "postgres://bench@"+addr+"/postgres?sslmode=disable&pool_max_conns=20")
	if err != nil {
		return err
	}
	if _, err := pool.Exec(ctx, createCounters); err != nil {
		return err
	}
	config.SystemDBPool = pool
	if a.dbos, err = dbos.NewContext(ctx, config); err != nil {
		return err
	}
	a.counters, err = dbos.NewDataSource(a.dbos, pool)
	return err
}

// openSQLite brings its own pool, since that of DBOS sets synchronous=NORMAL, which does not sync on commit.
func (a *app) openSQLite(ctx context.Context, config dbos.Config, dir string) error {
	db, err := sql.Open("sqlite", "file:"+filepath.Join(dir, "dbos.db")+"?_txlock=immediate"+
		"&_pragma=busy_timeout(5000)&_pragma=foreign_keys(ON)&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)")
	if err != nil {
		return err
	}
	db.SetMaxOpenConns(1)
	if _, err := db.ExecContext(ctx, createCounters); err != nil {
		return err
	}
	config.SQLiteSystemDB = db
	if a.dbos, err = dbos.NewContext(ctx, config); err != nil {
		return err
	}
	a.counters, err = dbos.NewDataSource(a.dbos, db)
	return err
}

func (a *app) saga(ctx dbos.Context, _ harness.Order) (string, error) {
	for _, step := range harness.Steps() {
		call := func(context.Context) (string, error) { return a.calls.Run(step), nil }
		if _, err := dbos.RunAsStep(ctx, call, dbos.WithStepName(step.String())); err != nil {
			return "", err
		}
	}
	return "done", nil
}

// incr stands in for a keyed entity, which DBOS lacks: a workflow with one exactly-once transaction.
func (a *app) incr(ctx dbos.Context, key string) (int64, error) {
	return dbos.RunAsTransaction(ctx, a.counters, func(ctx context.Context, tx dbos.Tx) (int64, error) {
		var n int64
		err := tx.QueryRow(ctx, increment, key).Scan(&n)
		return n, err
	}, dbos.WithStepName("incr"))
}

// run starts a workflow and waits for its result.
func run[In, Out any](ctx dbos.Context, workflow dbos.Workflow[In, Out], in In, options ...dbos.WorkflowOption) (Out, error) {
	handle, err := dbos.RunWorkflow(ctx, workflow, in, options...)
	if err != nil {
		var none Out
		return none, err
	}
	return handle.GetResult()
}
