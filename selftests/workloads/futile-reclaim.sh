#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
# Usage: futile-reclaim.sh DIR
# Show that zone_reclaim_mode=1 frees nothing under multi-generational LRU, without
# numatrace. Run as root on a test machine with two nodes; DIR is on a disk.
set -eu
file=$(mktemp -p "${1:?give a folder on a disk}")
vm=/proc/sys/vm lru=/sys/kernel/mm/lru_gen/enabled
old_mode=$(cat $vm/zone_reclaim_mode) old_lru=$(cat $lru) old_boost=$(cat $vm/watermark_boost_factor)
trap 'echo "$old_mode" >$vm/zone_reclaim_mode; echo "$old_lru" >$lru
	echo "$old_boost" >$vm/watermark_boost_factor; rm "$file"' EXIT
trap exit INT TERM
# Or kswapd may evict cache on its own account, to undo fragmentation.
echo 0 >$vm/watermark_boost_factor

figure() { awk -v name="$2" '$0 ~ name { print $(NF - ($NF == "kB")) }' "$1"; }
node0() { echo $(($(figure /sys/devices/system/node/node0/meminfo "$1") / 1024)); }

for multigen in y n; do
	echo $multigen >$lru
	echo 0 >$vm/zone_reclaim_mode
	echo 3 >$vm/drop_caches
	free=$(node0 MemFree)
	truncate -s $((free * 3 / 4))M "$file"
	numactl -N 0 cat "$file" >/dev/null

	echo 1 >$vm/zone_reclaim_mode
	cached=$(node0 FilePages) failed=$(figure /proc/vmstat zone_reclaim_failed)
	numactl -N 0 dd if=/dev/zero of=/dev/null bs=$((free / 2))M count=1 iflag=fullblock status=none
	cat $vm/stat_refresh
	echo "lru_gen=$multigen: node 0's cache went from $cached to $(node0 FilePages) MiB," \
		"with $(($(figure /proc/vmstat zone_reclaim_failed) - failed)) failed passes"
done
