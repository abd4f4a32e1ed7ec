#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
# Usage: service.sh NUMATRACE UNIT EXPORTER OUT
# In a guest: run the unit's command as an ordinary user with the unit's capabilities and
# limit, and save in OUT what node_exporter serves before, during and after stalls.
set -eu
[ -n "${NUMATRACE_GUEST:-}" ] || { echo "This changes sysctls: run it in a guest." >&2 && exit 1; }
unit=$2 exporter=$3 out=$4

setting() {
	sed -n "s/^$1=//p" "$unit"
}

# service CAPABILITIES [OPTION...]
service() {
	caps=-all$(echo " $1" | sed 's/ *CAP_/,+/g' | tr '[:upper:]' '[:lower:]')
	shift
	# shellcheck disable=SC2046 # the command's words
	exec prlimit --memlock="$(setting LimitMEMLOCK | sed s/infinity/unlimited/)" \
		setpriv --reuid 65534 --regid 65534 --clear-groups --no-new-privs \
		--bounding-set "$caps" --inh-caps "$caps" --ambient-caps "$caps" \
		env PATH=/scratch $(setting ExecStart) "$@"
}

# The second file from now is the first whose whole interval lies after now.
await_fresh_metrics() {
	for _ in 1 2; do
		before=$(grep -s ^numatrace_traced "$metrics" || true)
		while [ "$(grep -s ^numatrace_traced "$metrics")" = "$before" ]; do
			kill -0 "$tracer"
			sleep 0.2
		done
	done
}

scrape() {
	await_fresh_metrics
	busybox wget -qO "$out/$1" http://127.0.0.1:9100/metrics
}

cp "$1" /scratch/numatrace
metrics=$(setting ExecStart | sed 's/.*--prometheus //')
install -d -o 65534 "/run/$(setting RuntimeDirectory)"
state=/var/lib/$(setting StateDirectory)
install -d -o 65534 -m "$(setting StateDirectoryMode)" "$state"
mkdir /scratch/textfiles
ln -s "$metrics" /scratch/textfiles/

for capability in $(setting AmbientCapabilities); do
	(service "$(setting AmbientCapabilities | sed "s/ *$capability//")" -d 1ms) \
		>/dev/null 2>>"$out/refusals" || echo "$capability" >>"$out/needed"
done
# Those that did start have left segments and metrics of their own.
rm -f "$state"/numatrace-* "$metrics"

"$exporter" --web.listen-address=127.0.0.1:9100 --collector.disable-defaults \
	--collector.textfile --collector.textfile.directory=/scratch/textfiles \
	--collector.vmstat --collector.vmstat.fields=pgsteal_direct 2>/scratch/exporter.log &
server=$!
service "$(setting AmbientCapabilities)" >"$out/report" &
tracer=$!
trap 'kill "$server" "$tracer" 2>/dev/null || true; : >/run/stop' EXIT
until grep -qs 'Listening on' /scratch/exporter.log; do
	kill -0 "$server"
	sleep 0.2
done

# Read a file that is larger than node 0, over and over.
scrape before
grep ^CapEff "/proc/$tracer/status" >"$out/capabilities"
[ ! -e /sys/kernel/mm/lru_gen/enabled ] || echo n >/sys/kernel/mm/lru_gen/enabled
echo 1 >/proc/sys/vm/zone_reclaim_mode
truncate -s 300M /scratch/file
taskset -c 0 sh -c 'until [ -e /run/stop ]; do cat /scratch/file >/dev/null; : >/run/read; done' &
reader=$!
until [ -e /run/read ]; do sleep 0.2; done
scrape during
: >/run/stop
wait "$reader"
echo 0 >/proc/sys/vm/zone_reclaim_mode
scrape after
kill "$tracer"
wait "$tracer"
zstd -dc "$state"/*.zst | /scratch/numatrace report - >"$out/replay"
