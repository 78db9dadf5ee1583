#!/bin/sh
# The sample's git remote. Its first start makes a brain with three operations, ready to be undone.
set -eu

note() {
	mkdir -p "${1%/*}"
	printf -- '---\ntype: %s\n---\n\n%s\n' "$2" "$3" >"$1"
	cabecao-node record --brain . --as sample-agent "$1"
}

if [ ! -e /data/brain.git ]; then
	cd "$(mktemp -d)"
	git init --quiet --initial-branch=main
	echo '{"schemaVersion": 1, "noteDirs": ["wiki", "memory", "raw"], "indexMd": "index.md"}' >.cabecao.json
	echo 'log.md merge=union' >.gitattributes
	printf '.cabecao/\n.cabecao-*.tmp\n' >.gitignore
	echo '# Diário' >log.md
	git add .
	git commit --quiet --message 'Start a sample brain'
	note wiki/concepts/Raft.md concept 'A majority of the machines elects one leader.'
	note memory/preferences/Coffee.md preference 'Black, no sugar.'
	note memory/facts/Office.md fact 'The office is on the Moon.'
	rm -rf /data/new.git
	git clone --quiet --bare . /data/new.git
	mv /data/new.git /data/brain.git
fi
exec git daemon --reuseaddr --export-all --enable=receive-pack --base-path=/data /data/brain.git
