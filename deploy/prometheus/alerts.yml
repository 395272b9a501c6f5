groups:
  - name: stampede
    rules:
      - alert: StampedeDown
        expr: up{job="stampede"} == 0
        for: 30s
        labels: { severity: critical }
        annotations: { summary: "The app does not answer." }
      - alert: StampedeStoreDown
        expr: stampede_store_up == 0
        for: 15s
        labels: { severity: critical }
        annotations: { summary: "The app cannot use {{ $labels.store }}." }
      - alert: StampedeWorkerDown
        expr: stampede_worker_up == 0
        for: 2m
        labels: { severity: critical }
        annotations: { summary: "The {{ $labels.worker }} worker has no heartbeat." }
      - alert: StampedeBacklogOld
        expr: stampede_backlog_age_seconds > 5
        for: 10s
        labels: { severity: critical }
        annotations: { summary: "Orders of {{ $labels.sale }} have been pending for {{ $value }} s." }
      - alert: StampedeRecoveringForLong
        expr: stampede_recovering == 1
        for: 1m
        labels: { severity: critical }
        annotations: { summary: "The gate of {{ $labels.sale }} is still being restored." }
      - alert: StampedeDeliveriesFailing
        expr: stampede_deliveries{status="failed"} > 0
        for: 5m
        labels: { severity: warning }
        annotations: { summary: "{{ $value }} webhooks have failed. See /api/admin/events?status=failed." }
      - alert: StampedeClaimsParked
        expr: stampede_parked_claims > 0
        labels: { severity: warning }
        annotations: { summary: "{{ $value }} claims could not be read. Each sale's audit lists its own." }
