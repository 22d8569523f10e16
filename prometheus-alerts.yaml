# Prometheus alert rules for one installation of NTF. Add this file to `rule_files`.
# docs/how-to/monitoring.md lists the same rules, and a test keeps the two alike.
groups:
  - name: ntf
    rules:
      - alert: NtfDown
        expr: absent(ntf_database_up)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No process is being scraped
          description: Start the API and the workers, or mend the scrape job.

      - alert: NtfDatabaseDown
        expr: ntf_database_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "`ntf_database_up` is 0"
          description: Check PostgreSQL with `ntf doctor`.

      - alert: NtfOutboxLate
        expr: max(ntf_outbox_lag_seconds) > 60
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "`ntf_outbox_lag_seconds` is above 60"
          description: Start or add a worker.

      - alert: NtfOutboxParked
        expr: max(ntf_outbox_parked) > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "`ntf_outbox_parked` is above 0"
          description: See `ntf outbox list`, then run `ntf outbox replay`.

      - alert: NtfRequestsBlocked
        expr: max(ntf_instances_blocked) > 0
        for: 1d
        labels: {severity: warning}
        annotations:
          summary: "`ntf_instances_blocked` is above 0"
          description: Remind the tenant's admins, who have been told.

      - alert: NtfRequestsStuck
        expr: max(ntf_instances_stuck) > 0
        for: 1d
        labels: {severity: warning}
        annotations:
          summary: "`ntf_instances_stuck` is above 0"
          description: Remind the tenant's admins, who have been told.

      - alert: NtfHandlersFailed
        expr: max(ntf_handlers_failed) > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "`ntf_handlers_failed` is above 0"
          description: See `ntf handlers list`, mend the module, then run `ntf handlers retry`.

      - alert: NtfDeliveriesPilingUp
        expr: |
          max by (channel) (ntf_deliveries_due)
          > max by (channel) (ntf_deliveries_due offset 15m)
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: A channel's `ntf_deliveries_due` is higher than 15 minutes before
          description: Add a worker, or raise the account's pace.

      - alert: NtfRetriesPilingUp
        expr: |
          max by (channel) (ntf_deliveries_retrying)
          > max by (channel) (ntf_deliveries_retrying offset 15m)
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: A channel's `ntf_deliveries_retrying` is higher than 15 minutes before
          description: Check the channel's provider.

      - alert: NtfDeliveriesFailing
        expr: |
          100 * max by (channel) (ntf_deliveries_last_hour{status="FAILED"})
          / sum by (channel) (max by (channel, status) (ntf_deliveries_last_hour)) > 5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 5% of a channel's `ntf_deliveries_last_hour` have failed
          description: Check the channel's provider.

      - alert: NtfServerErrors
        expr: |
          sum by (route) (
            # A series begins with its first error, which `increase` does not see.
            (ntf_http_request_duration_seconds_count{status="500"}
              unless ntf_http_request_duration_seconds_count offset 5m)
            or increase(ntf_http_request_duration_seconds_count{status="500"}[5m])
          ) > 0
        for: 0m
        labels: {severity: warning}
        annotations:
          summary: "`ntf_http_request_duration_seconds` counts any 500 in 5 minutes"
          description: Find the error in the log.

      - alert: NtfUnavailable
        expr: sum(rate(ntf_http_request_duration_seconds_count{status="503", route!="/readyz"}[2m])) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "`ntf_http_request_duration_seconds` keeps counting 503s, apart from `/readyz`"
          description: Check PostgreSQL, or add an API process.

      - alert: NtfWorkersSlow
        expr: |
          histogram_quantile(0.95, sum by (le) (
            rate(temporal_workflow_task_schedule_to_start_latency_seconds_bucket[5m])
          )) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The 95th percentile of `temporal_workflow_task_schedule_to_start_latency_seconds` is above 1
          description: Add a worker.
