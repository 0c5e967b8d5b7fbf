# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Shared by the scripts that keep what they download or build.

TOP=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/salvo
export TOP CACHE

say() { echo "lab: $*" >&2; }
die() { say "$@"; exit 1; }

# A short digest of standard input.
digest() { sha256sum | cut -c1-12; }

# cached NAME KEY BUILDER...: print the directory that "BUILDER... DIR" filled, building it only
# if no earlier run finished. Callers that race wait for the first.
cached() {
	local name=$1 dir=$CACHE/$1-$2
	shift 2
	if [ ! -e "$dir/.complete" ]; then
		mkdir -p "$CACHE"
		(
			flock 9
			[ ! -e "$dir/.complete" ] || exit 0
			rm -rf "$dir"
			mkdir "$dir"
			CCACHE_DISABLE=1 with_progress "$name" "$dir.log" "$@" "$dir"
			touch "$dir/.complete"
		) 9>"$dir.lock"
	fi
	echo "$dir"
}

# with_progress WHAT LOG COMMAND...: run a long step quietly, with a sign of life twice a minute.
with_progress() {
	local what=$1 log=$2 start=$SECONDS shown=$SECONDS pid
	shift 2
	say "$what: preparing once; the log is $log"
	"$@" >"$log" 2>&1 </dev/null &
	pid=$!
	while kill -0 $pid 2>/dev/null; do
		sleep 0.5
		if ((SECONDS - shown >= 30)); then
			shown=$SECONDS
			say "$what: $((SECONDS - start)) s: $(tail -n 1 "$log" | cut -c1-60)"
		fi
	done
	if ! wait $pid; then
		tail -n 30 "$log" >&2
		die "$what failed; see $log"
	fi
	say "$what: ready after $((SECONDS - start)) s"
}
