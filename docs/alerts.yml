# Prometheus' alerting rules for fleet.prom. See guides/nightly.md.
groups:
  - name: shufflesim
    rules:
      - alert: SparkJobFailing
        expr: shufflesim_job_standing{standing="failing"} == 1
        labels: { severity: critical }
        annotations:
          summary: "The latest run of {{ $labels.spark_job }} failed."
      - alert: SparkJobAtRisk
        expr: shufflesim_job_standing{standing=~"retrying|near_limit|unknown"} == 1
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.spark_job }} stands as {{ $labels.standing }}."
      - alert: SparkJobWorseThanUsual
        # The second part is for a run whose log shows no reason.
        expr: shufflesim_job_regression_reason == 1 or on (spark_job) shufflesim_job_regressed == 1
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.spark_job }} ran worse than usual{{ with $labels.reason }}: {{ . }}{{ end }}."
      - alert: SparkChangeDidNotHold
        expr: shufflesim_job_rollback_due == 1
        labels: { severity: warning }
        annotations:
          summary: "Roll back the latest change to {{ $labels.spark_job }}."
      - alert: SparkLogsUnread
        expr: shufflesim_fleet_unread_logs > 0
        labels: { severity: warning }
        annotations:
          summary: "Some event logs could not be read, so a failure may be hidden."
      - alert: SparkFleetStale
        expr: time() - shufflesim_fleet_timestamp_seconds > 26 * 3600 or absent(shufflesim_fleet_timestamp_seconds)
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: "shufflesim fleet has not run for over a day."
