#!/usr/bin/env bash
# Starts $PEER on an empty store, runs $WORKLOAD, prints the result as one line of JSON, and stops the
# peer. run.sh calls it, having installed and built everything.
set -euo pipefail
: "${PEER:?use run.sh}" "${WORKLOAD:?use run.sh}" "${BENCH_DIR:?use run.sh}"
cd "$(dirname "$0")"

# Restate looks for a newer release at start even with disable-telemetry, and has no setting
# against it. So it runs in a network namespace of its own, which has only loopback.
if [ "$PEER" = restate ] && [ "${1:-}" != --in-namespace ]; then
	exec unshare -rn sh -c 'ip link set lo up && exec ./peer.sh --in-namespace'
fi

port=${BENCH_PORT:-27230} log=$BENCH_DIR/$PEER-$WORKLOAD.log servers=() signal=KILL
export DATA_DIR RUN_PID=$$ SERVER_PIDS='' SERVER_ADDR=127.0.0.1:$port ADMIN_ADDR=127.0.0.1:$((port + 1))
DATA_DIR=$(mktemp -d "$BENCH_DIR/data.XXXXXX")

stop() {
	local status=$?
	if [ ${#servers[@]} -gt 0 ]; then
		{ kill "-$signal" "${servers[@]}" || true; wait "${servers[@]}" || true; } 2>/dev/null
		[ $status = 0 ] || echo "$PEER, $WORKLOAD: the server's log is $log" >&2
	fi
	rm -rf "$DATA_DIR"
}
trap stop EXIT
: >"$log"

serve() {
	(cd "$DATA_DIR" && exec "$@") >>"$log" 2>&1 &
	servers+=($!)
}

start_postgres() {
	local as=()
	signal=QUIT
	if [ "$(id -u)" = 0 ]; then # PostgreSQL does not run as root.
		chown nobody "$DATA_DIR"
		as=(setpriv --reuid nobody --regid "$(id -g nobody)" --clear-groups)
	fi
	(cd "$DATA_DIR" && "${as[@]}" "$POSTGRES_BIN/initdb" -D pg -U bench -A trust -E UTF8 --locale C >/dev/null)
	serve "${as[@]}" "$POSTGRES_BIN/postgres" -D pg -p "$port" -c listen_addresses=127.0.0.1 -c unix_socket_directories= \
		-c fsync=on -c synchronous_commit=on -c shared_buffers=256MB -c max_wal_size=4GB
	# The server's own word is awaited, not the port, which another program may hold.
	until grep -qs '^ready' "$DATA_DIR/pg/postmaster.pid"; do
		kill -0 "${servers[0]}" 2>/dev/null || exit 1
		sleep 0.05
	done
}

start_restate() {
	cat >"$DATA_DIR/restate.toml" <<-TOML
		disable-telemetry = true
		listen-mode = "tcp"
		bind-ip = "127.0.0.1"
		bind-port = $((port + 2))
		advertised-host = "127.0.0.1"
		default-num-partitions = 4
		log-filter = "warn"
		[admin]
		bind-address = "$ADMIN_ADDR"
		disable-web-ui = true
		[ingress]
		bind-address = "$SERVER_ADDR"
		[log-server]
		rocksdb-disable-wal-fsync = false
	TOML
	serve "$RESTATE_DIR"/node_modules/@restatedev/restate-server-linux-*/bin/restate-server --no-logo -c restate.toml
}

start_cluster() {
	local i http=() peers=127.0.0.1:$((port + 3)),127.0.0.1:$((port + 4)),127.0.0.1:$((port + 5))
	BATON_CLUSTER_SECRET=$(head -c 24 /dev/urandom | base64)
	export BATON_CLUSTER_SECRET
	for i in 0 1 2; do
		http+=("127.0.0.1:$((port + i))")
		serve "$BENCH_DIR/bin/baton" serve --data "n$((i + 1))" --http "${http[i]}" \
			--name "n$((i + 1))" --cluster "127.0.0.1:$((port + 3 + i))" --peers "$peers"
	done
	SERVER_ADDR=${http[*]} SERVER_PIDS=${servers[*]}
}

case $PEER in
baton-cluster) start_cluster ;;
baton-http) serve "$BENCH_DIR/bin/baton" serve --data store --http "$SERVER_ADDR" ;;
dbos-postgres) start_postgres ;;
restate) start_restate ;;
esac
timeout --foreground --verbose "${BENCH_LIMIT:-30m}" "$BENCH_DIR/bin/$PEER"
