// Package realshop tests the gateway and the worker, as built programs, at a shop
// that this project did not write: EverShop, unedited, with the profile in
// examples/profiles. The shop's own database says what was bought.
//
// The tests need the build tag realshop and a new, empty shop. The script
// .ci/real-shop provides both.
package realshop
