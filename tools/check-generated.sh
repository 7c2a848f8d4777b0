#!/usr/bin/env bash
# Fails if a .pb.go file is missing, out of date or left over. Changes nothing in the tree.
# `make check` runs it with the pinned tools on PATH.
set -euo pipefail
cd "$(dirname "$0")/.."

fresh=$(mktemp -d)
trap 'rm -rf "$fresh"' EXIT
buf generate --output "$fresh"

generated() { (cd "$1" && find . -path './.*' -prune -o -name '*.pb.go' -print); }

status=0
for file in $({ generated . && generated "$fresh"; } | sort -u); do
	if [ ! -e "$fresh/$file" ]; then
		echo "$file comes from no .proto file: delete it" >&2
		status=1
	elif ! cmp -s "$file" "$fresh/$file"; then
		echo "$file is not current: run make generate" >&2
		status=1
	fi
done
exit $status
