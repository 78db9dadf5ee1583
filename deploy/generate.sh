#!/bin/sh
# Writes the shell completions and the manual page that go into a release, under deploy/generated.
# Its arguments are the command that runs the program. Run it from the repository's root.
set -eu

out=deploy/generated
mkdir -p $out
for shell in bash zsh fish powershell; do
	"$@" completion $shell >$out/cabecao-node.$shell
done
"$@" manual >$out/cabecao-node.1
gzip -9nf $out/cabecao-node.1
