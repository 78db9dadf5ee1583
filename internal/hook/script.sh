#!/bin/sh
# cabecao-node guard, version 1: refuses a reset that drops published commits.
# `cabecao-node guard uninstall` removes it and puts back any earlier hook.
program=@PROGRAM@
state=@STATE@
branch=@BRANCH@
earlier=@EARLIER@

# With a reftable, the guard cannot make a rescue ref while git holds its lock, and leaves the command here.
rescue=${GIT_DIR:-.git}/cabecao-node/rescue
if [ "$1" = committed ] && [ -f "$rescue" ]; then
	git -c core.hooksPath=/dev/null update-ref --stdin <"$rescue"
	rm -f "$rescue"
fi
[ "$1" = prepared ] || [ -x "$earlier" ] || exit 0

updates=
moved=
while read -r old new ref; do
	updates="$updates$old $new $ref
"
	[ "$ref" = "refs/heads/$branch" ] && moved=$new
done

if [ -x "$earlier" ]; then
	printf %s "$updates" | "$earlier" "$@" || exit
fi

[ "$1" = prepared ] && [ -x "$program" ] || exit 0
case $moved in *[!0]*) ;; *) exit 0 ;; esac

# A plain `git commit` only goes forward. Where that shows without starting a process, none is started:
# git commit is the caller, it is not amending, and its commit was written after the branch last moved.
rest=${moved#??}
if [ -n "$GIT_AUTHOR_DATE" ] && [ -r "/proc/$PPID/cmdline" ] && [ -f ".git/refs/heads/$branch" ] &&
	[ ".git/objects/${moved%"$rest"}/$rest" -nt ".git/refs/heads/$branch" ]; then
	caller=
	while read -r line || [ -n "$line" ]; do caller=$caller$line; done <"/proc/$PPID/cmdline"
	case $caller in *--am*) ;; *commit*) exit 0 ;; esac
fi
git merge-base --is-ancestor "refs/heads/$branch" "$moved" 2>/dev/null && exit 0

# Only a refusal stops git: if the program fails in any other way, the node asks afterwards.
"$program" guard hook "$state" "$branch" "$moved" </dev/null
[ $? -ne 75 ]
