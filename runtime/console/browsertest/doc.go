// Package browsertest tests the console in headless Chromium. It is a module of its own, so that Baton's needs no browser.
package browsertest
