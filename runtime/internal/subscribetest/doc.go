// Package subscribetest tests subscriptions, embedded and on JetStream.
package subscribetest
