#!/bin/sh
# Clones $BRAIN_REMOTE at the first `run`, and then becomes cabecao-node.
set -eu

prepare_ssh() {
	mkdir -p -m 700 ~/.ssh
	[ -e ~/.ssh/id_ed25519 ] || ssh-keygen -q -t ed25519 -N '' -C "cabecao-node@$(uname -n)" -f ~/.ssh/id_ed25519
	[ -e ~/.ssh/config ] || echo 'StrictHostKeyChecking accept-new' >~/.ssh/config
	[ -z "${KNOWN_HOSTS:-}" ] || printf '%s\n' "$KNOWN_HOSTS" >~/.ssh/known_hosts
}

# The clone takes its name only once it is whole, so a stop halfway is never taken for the person's edit.
# An LFS file that is not to be had stays a pointer.
clone() {
	rm -rf "$CABECAO_BRAIN.cloning"
	GIT_TERMINAL_PROMPT=0 GIT_SSH_COMMAND="${GIT_SSH_COMMAND:-ssh -o BatchMode=yes}" \
		git -c lfs.skipDownloadErrors=true clone --quiet -- "$BRAIN_REMOTE" "$CABECAO_BRAIN.cloning"
}

if [ "${1:-}" = run ] && [ -n "${BRAIN_REMOTE:-}" ]; then
	prepare_ssh
	if [ ! -e "$CABECAO_BRAIN" ]; then
		pause=2
		until clone; do
			echo "The brain cannot be cloned yet; trying again in $pause s. For an SSH remote, give this key write access:"
			cat ~/.ssh/id_ed25519.pub
			sleep $pause
			[ $pause -ge 30 ] || pause=$((pause * 2))
		done
		mv "$CABECAO_BRAIN.cloning" "$CABECAO_BRAIN"
	fi
fi
exec cabecao-node "$@"
