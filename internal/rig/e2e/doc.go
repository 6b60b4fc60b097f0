// Package e2e tests the commands as real processes: it builds them, starts them,
// kills them, and judges by the demo shop's ledger. It holds only tests, which
// use signals and so run on Unix alone.
package e2e
