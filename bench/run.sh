#!/usr/bin/env bash
# Installs and builds the peers, runs each workload on each, and prints the tables. Exits non-zero if
# any run failed or gave a wrong result. Linux only. README.md lists the settings.
set -euo pipefail
shopt -s nullglob
cd "$(dirname "$0")"

fail() { echo "bench: $*" >&2 && exit 2; }

batons=(cmd/baton-*)
known=("${batons[@]#cmd/}" baton-cluster restate dbos-postgres dbos-sqlite)
read -ra peers <<<"${PEERS:-${known[*]}}"
read -ra workloads <<<"${WORKLOADS:-saga commands takeover}"
for peer in "${peers[@]}"; do
	[[ " ${known[*]} " == *" $peer "* ]] || fail "PEERS: $peer is not one of: ${known[*]}"
done
for workload in "${workloads[@]}"; do
	[[ $workload =~ ^(saga|commands|takeover)$ ]] || fail "WORKLOADS: $workload is not one of: saga commands takeover"
done

BENCH_DIR=$(realpath -m "${BENCH_DIR:-/var/tmp/baton-bench-$(id -u)}")
export BENCH_DIR
mkdir -p "$BENCH_DIR"
[ -O "$BENCH_DIR" ] || fail "BENCH_DIR: $BENCH_DIR belongs to another user"
[ "$(stat -f -c %T "$BENCH_DIR")" != tmpfs ] || fail "BENCH_DIR: $BENCH_DIR is in memory, where fsync does nothing"

install_restate() {
	local version=1.7.12
	export RESTATE_DIR=$BENCH_DIR/restate-$version
	[ -d "$RESTATE_DIR/node_modules" ] ||
		npm install --ignore-scripts --no-audit --no-fund --no-package-lock --omit-lockfile-registry-resolved \
			--prefix "$RESTATE_DIR" "@restatedev/restate-server@$version" >&2
}

install_postgres() {
	local found=(/usr/lib/postgresql/*/bin/postgres) server
	if server=$(command -v postgres); then
		server=$(realpath "$server")
	elif [ ${#found[@]} -gt 0 ]; then
		server=${found[-1]}
	else
		server=$BENCH_DIR/postgres/bin/postgres
		if [ ! -x "$server" ]; then
			command -v micromamba >/dev/null || fail "dbos-postgres needs PostgreSQL, or micromamba to install it"
			micromamba create -q -y -p "$BENCH_DIR/postgres" -c conda-forge postgresql >&2
		fi
	fi
	export POSTGRES_BIN=${server%/*}
	"$server" --version >&2
}

# Everything is built before anything is measured.
go build -o "$BENCH_DIR/bin/table" ./cmd/table
disk=()
if [ -n "${FSYNC_DELAY:-}" ]; then
	go build -o "$BENCH_DIR/bin/slowsync" ./cmd/slowsync
	disk=("$BENCH_DIR/bin/slowsync" "$FSYNC_DELAY")
fi
for peer in "${peers[@]}"; do
	case $peer in
	baton-http | baton-cluster) go build -C .. -o "$BENCH_DIR/bin/baton" ./cmd/node ;;
	restate) install_restate ;;
	dbos-postgres) install_postgres ;;
	esac
	program=${peer/#dbos-*/dbos}
	go build -o "$BENCH_DIR/bin/$peer" "./cmd/${program/baton-cluster/baton-http}"
done

# The peers take turns at each workload, so that the figures in a row are taken close together.
results=$BENCH_DIR/results.jsonl status=0
: >"$results"
for workload in "${workloads[@]}"; do
	for peer in "${peers[@]}"; do
		if ! PEER=$peer WORKLOAD=$workload "${disk[@]}" ./peer.sh >>"$results"; then
			printf '{"peer":"%s","workload":"%s","failed":true}\n' "$peer" "$workload" >>"$results"
			status=1
		fi
	done
done
echo >&2
"$BENCH_DIR/bin/table" -chart "$BENCH_DIR/chart.svg" <"$results"
exit $status
