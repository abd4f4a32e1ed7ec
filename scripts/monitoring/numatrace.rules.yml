# SPDX-License-Identifier: GPL-2.0-only
# Prometheus alerts on the metrics of numatrace --prometheus. See docs/monitoring.md.
groups:
  - name: numatrace
    rules:
      - alert: NumaReclaimInsteadOfRemote
        expr: >
          sum without (by, room) (rate(
            numatrace_reclaim_freed_bytes_total{by="node_reclaim", room="allowed"}[5m]
          )) > 2^20
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Node reclaim frees {{ $value | humanize1024 }}B/s while another node has room.
          description: To keep the cache and accept remote memory, set vm.zone_reclaim_mode=0.

      - alert: NumaBoundReclaim
        expr: >
          sum without (by, room) (rate(
            numatrace_reclaim_freed_bytes_total{room=~"barred_by_policy|barred_by_cpuset"}[5m]
          )) > 2^20
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: A memory policy or cpuset forces {{ $value | humanize1024 }}B/s of reclaim.
          description: Other nodes have room. Run numatrace -d 30s to name the process.

      - alert: NumaSwapWithRoom
        expr: >
          sum without (room) (rate(
            numatrace_swapped_out_bytes_total{room=~"allowed|barred_by_.*"}[5m]
          )) > 2^18
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value | humanize1024 }}B/s is swapped out while another node has room."
          description: Run numatrace -d 30s to see whose memory it is, and why.

      - alert: NumaStalls
        expr: >
          sum without (kind) (rate(
            numatrace_stall_seconds_total{kind=~"node_reclaim|direct_reclaim|compaction"}[5m]
          )) > 0.05
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Tasks wait {{ $value | humanizeDuration }} a second in reclaim and compaction.
          description: Run numatrace -d 30s to see who waits, and whether NUMA is the cause.

      - alert: NumaBoundOOMKill
        expr: increase(numatrace_oom_kills_total{constraint=~"policy|cpuset"}[15m]) > 0
        labels:
          severity: critical
        annotations:
          summary: A task confined by its {{ $labels.constraint }} caused an OOM kill.
          description: The nodes that it may use ran out. The kernel log names the victim.

      - alert: NumatraceSilent
        expr: >
          max_over_time(numatrace_traced_seconds_total[1h])
          unless changes(numatrace_traced_seconds_total[5m]) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The metrics of numatrace have stopped.
          description: No other NUMA alert can fire. See systemctl status numatrace.
