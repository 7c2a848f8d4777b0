package journal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal/keys"
)

// ReadAll is Read for every partition at one moment. The views are in the order of the partitions.
func (s *Store) ReadAll(ctx context.Context, read func([]View) error) error {
	return s.Read(ctx, keys.Home, func(home View) error {
		var views []View
		for _, p := range s.AllPartitions() {
			views = append(views, &reader{from: home.(*reader).from, partition: p})
		}
		err := read(views)
		for _, v := range views {
			home.Fail(v.Err())
		}
		return err
	})
}

// ReadClosed is ReadAll for a store that no node has open. It changes nothing in dir, and creates nothing.
// A nil files is the operating system's.
func ReadClosed(ctx context.Context, dir string, files vfs.FS, read func([]View) error) error {
	if dir == "" {
		return fault.Invalid.Errorf("no directory is given for the store")
	}
	o := Options{FS: cmp.Or(files, vfs.Default), MustExist: true}
	s := &Store{guard: &guard{log: slog.New(slog.DiscardHandler), failed: make(chan struct{})}, turn: make(chan struct{}, 1)}
	path, err := s.lock(dir, o)
	if err != nil {
		return err
	}
	options := s.pebbleOptions(o)
	options.ReadOnly = true
	err = s.guard.run(func() (err error) {
		if s.db, err = pebble.Open(path, options); err != nil {
			return classify(err)
		}
		if err = s.readFormat(o); err != nil {
			return errors.Join(err, s.db.Close())
		}
		return nil
	})
	switch {
	case errors.Is(err, pebble.ErrDBDoesNotExist) || errors.Is(err, pebble.ErrReadOnly):
		return errors.Join(fault.NotFound.Errorf("%s holds no Baton store", dir), s.guard.unlock())
	case err != nil:
		return errors.Join(fmt.Errorf("cannot open the store in %s: %w", dir, err), s.guard.unlock())
	}
	err = s.ReadAll(ctx, read)
	return cmp.Or(err, s.Close())
}
