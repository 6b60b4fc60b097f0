// Package promises has no code, only the tests that hold the whole module to
// what it tells its users: which packages link what, that no exported name is
// removed or changed, and that what an earlier release stored still opens.
package promises
