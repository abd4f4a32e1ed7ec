# SPDX-License-Identifier: GPL-2.0-only
# For "promtool test rules". In each test, only the instance "ill" is to alert.
rule_files:
  - numatrace.rules.yml

tests:
  - name: node reclaim matters only while another node has room
    interval: 1m
    input_series:
      - series: numatrace_reclaim_freed_bytes_total{instance="ill", by="node_reclaim", room="allowed"}
        values: 0+125829120x20
      - series: numatrace_reclaim_freed_bytes_total{instance="full", by="node_reclaim", room="none"}
        values: 0+125829120x20
      - series: numatrace_reclaim_freed_bytes_total{instance="burst", by="node_reclaim", room="allowed"}
        values: 0x12 999999999x8
    alert_rule_test:
      - { eval_time: 5m, alertname: NumaReclaimInsteadOfRemote, exp_alerts: [] }
      - { eval_time: 15m, alertname: NumaBoundReclaim, exp_alerts: [] }
      - eval_time: 15m
        alertname: NumaReclaimInsteadOfRemote
        exp_alerts:
          - exp_labels: { instance: ill, severity: warning }
            exp_annotations:
              summary: Node reclaim frees 2MiB/s while another node has room.
              description: To keep the cache and accept remote memory, set vm.zone_reclaim_mode=0.

  - name: bound reclaim adds up kswapd and direct reclaim
    interval: 1m
    input_series:
      - series: numatrace_reclaim_freed_bytes_total{instance="ill", by="kswapd", room="barred_by_policy"}
        values: 0+47185920x20
      - series: numatrace_reclaim_freed_bytes_total{instance="ill", by="direct_reclaim", room="barred_by_cpuset"}
        values: 0+47185920x20
      - series: numatrace_reclaim_freed_bytes_total{instance="limit", by="memcg_reclaim", room="irrelevant"}
        values: 0+999999999x20
    alert_rule_test:
      - eval_time: 15m
        alertname: NumaBoundReclaim
        exp_alerts:
          - exp_labels: { instance: ill, severity: warning }
            exp_annotations:
              summary: A memory policy or cpuset forces 1.5MiB/s of reclaim.
              description: Other nodes have room. Run numatrace -d 30s to name the process.

  - name: swapping on a full machine is no NUMA problem
    interval: 1m
    input_series:
      - series: numatrace_swapped_out_bytes_total{instance="ill", room="barred_by_policy"}
        values: 0+31457280x20
      - series: numatrace_swapped_out_bytes_total{instance="full", room="none"}
        values: 0+31457280x20
    alert_rule_test:
      - eval_time: 15m
        alertname: NumaSwapWithRoom
        exp_alerts:
          - exp_labels: { instance: ill, severity: warning }
            exp_annotations:
              summary: 512kiB/s is swapped out while another node has room.
              description: Run numatrace -d 30s to see whose memory it is, and why.

  - name: stalls leave out cgroup limits and a trickle
    interval: 1m
    input_series:
      - series: numatrace_stall_seconds_total{instance="ill", kind="node_reclaim"}
        values: 0+15x20
      - series: numatrace_stall_seconds_total{instance="limit", kind="memcg_reclaim"}
        values: 0+15x20
      - series: numatrace_stall_seconds_total{instance="trickle", kind="direct_reclaim"}
        values: 0+1x20
    alert_rule_test:
      - eval_time: 15m
        alertname: NumaStalls
        exp_alerts:
          - exp_labels: { instance: ill, severity: warning }
            exp_annotations:
              summary: Tasks wait 250ms a second in reclaim and compaction.
              description: Run numatrace -d 30s to see who waits, and whether NUMA is the cause.

  - name: the first bound OOM kill alerts at once, and then passes
    interval: 1m
    input_series:
      - series: numatrace_oom_kills_total{instance="ill", constraint="policy"}
        values: 0x4 1x30
      - series: numatrace_oom_kills_total{instance="limit", constraint="memcg"}
        values: 0x4 1x30
    alert_rule_test:
      - { eval_time: 25m, alertname: NumaBoundOOMKill, exp_alerts: [] }
      - eval_time: 5m
        alertname: NumaBoundOOMKill
        exp_alerts:
          - exp_labels: { instance: ill, constraint: policy, severity: critical }
            exp_annotations:
              summary: A task confined by its policy caused an OOM kill.
              description: The nodes that it may use ran out. The kernel log names the victim.

  - name: metrics that freeze or vanish are silent, and a restart is not
    interval: 1m
    input_series:
      - series: numatrace_traced_seconds_total{instance="ill", how="frozen"}
        values: 0+60x5 300x25
      - series: numatrace_traced_seconds_total{instance="ill", how="gone"}
        values: 0+60x5 stale
      - series: numatrace_traced_seconds_total{instance="restarted"}
        values: 0+60x12 0+60x18
    alert_rule_test:
      - { eval_time: 6m, alertname: NumatraceSilent, exp_alerts: [] }
      - eval_time: 20m
        alertname: NumatraceSilent
        exp_alerts:
          - exp_labels: { instance: ill, how: frozen, severity: warning }
            exp_annotations: &silent
              summary: The metrics of numatrace have stopped.
              description: No other NUMA alert can fire. See systemctl status numatrace.
          - exp_labels: { instance: ill, how: gone, severity: warning }
            exp_annotations: *silent
