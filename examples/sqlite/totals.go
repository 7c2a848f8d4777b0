package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"

	_ "modernc.org/sqlite" // A driver in pure Go.

	"github.com/baton/baton/runtime/api"
	"github.com/baton/baton/runtime/client"
	"github.com/baton/baton/runtime/subscription"
)

const schema = `
CREATE TABLE IF NOT EXISTS totals (counter TEXT PRIMARY KEY, total INTEGER NOT NULL, seq INTEGER NOT NULL) STRICT;
CREATE TABLE IF NOT EXISTS progress (one INTEGER PRIMARY KEY CHECK (one = 1), position TEXT NOT NULL) STRICT;
INSERT OR IGNORE INTO progress VALUES (1, '');`

func open(ctx context.Context, path string) (*sql.DB, error) {
	db, err := sql.Open("sqlite", "file:"+url.PathEscape(path)+"?_txlock=immediate&_pragma=busy_timeout(30000)&_pragma=journal_mode(WAL)")
	if err != nil {
		return nil, err
	}
	if _, err := db.ExecContext(ctx, schema); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot use %s: %w", path, err), db.Close())
	}
	return db, nil
}

// follow goes on from the position that the database holds.
func follow(ctx context.Context, node *client.Client, db *sql.DB) error {
	o := subscription.Options{Filter: subscription.Filter{Streams: []string{"counter"}}}
	if err := db.QueryRowContext(ctx, `SELECT position FROM progress`).Scan(&o.After); err != nil {
		return err
	}
	for batch, err := range node.Subscribe(ctx, o) {
		if err == nil {
			err = store(ctx, db, batch)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// store commits a batch's effects and its position together, so a crash leaves both or neither.
func store(ctx context.Context, db *sql.DB, batch api.Deliveries) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // After Commit it does nothing.
	for _, e := range batch.Events {
		if err := add(ctx, tx, e); err != nil {
			return err
		}
	}
	if _, err := tx.ExecContext(ctx, `UPDATE progress SET position = ?`, batch.Position); err != nil {
		return err
	}
	return tx.Commit()
}

func add(ctx context.Context, tx *sql.Tx, e api.Delivery) error {
	var seen subscription.Seen
	err := tx.QueryRowContext(ctx, `SELECT coalesce(max(seq), 0) FROM totals WHERE counter = ?`, e.Stream.ID).Scan(&seen.Last)
	if err != nil {
		return err
	}
	// A duplicate means that a second copy of this program is running, and a gap that the stream was truncated.
	if order := seen.Check(e.Link()); order != subscription.Next {
		return fmt.Errorf("the event %q is not next (%s), so its total would be wrong", e.ID, order)
	}
	if e.Type != "counter.Added" || e.Copied { // A filter by type would have hidden a repair's events.
		return fmt.Errorf("the event %q is a repair's, and this program has no rule for that", e.ID)
	}
	var added struct{ By int64 }
	if err := json.Unmarshal(e.Data, &added); err != nil {
		return err
	}
	_, err = tx.ExecContext(ctx, `INSERT INTO totals VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET total = total + ?2, seq = ?3`, e.Stream.ID, added.By, e.Seq)
	return err
}
