// Package docs is the manual, and the tests that keep it true.
//
// Every command in an `sh` block of README.md and of the pages here is run, by the first of the recipes in
// recipes_test.go that matches it. A `console` block is for commands that other tests cover, or that cannot
// run in a sandbox. In those, and in `code spans`, each cabecao-node subcommand and flag must exist.
package docs
