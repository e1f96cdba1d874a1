# Prometheus alert rules for a job named "spectre". The thresholds are examples.
groups:
  - name: spectre
    rules:
      - alert: SpectreIsDown
        expr: up{job="spectre"} == 0
        for: 2m
        annotations:
          summary: The service does not answer. Its last log line names the cause.
      - alert: SpectreIsNotReady
        expr: spectre_ready == 0
        for: 5m
        annotations:
          summary: Its source or its output is away. /ready says which.
      - alert: SpectreFallsBehind
        expr: sum by (instance) (spectre_consumer_lag) > 100000
        for: 10m
        annotations:
          summary: Events come faster than they are matched.
      - alert: SpectreWatermarkIsStuck
        expr: spectre_watermark_delay_seconds > 600
        for: 5m
        annotations:
          summary: Time-outs are not firing. A partition lags, or the stream is quiet without --idle.
      - alert: SpectreCheckpointIsOld
        expr: spectre_checkpoint_age_seconds > 120
        annotations:
          summary: Matches wait for a checkpoint that does not come.
      - alert: SpectreRejectsEvents
        expr: increase(spectre_rejected_events_total[10m]) > 100
        annotations:
          summary: "Many events are {{ $labels.reason }}. The rejects file has them."
      - alert: SpectreRuleIsSuspended
        expr: spectre_suspended_rules > 0
        annotations:
          summary: A rule has failed, and raises no alerts until it is edited.
      - alert: SpectreNearsItsMemoryLimit
        expr: predict_linear(spectre_memory_bytes[30m], 3600) > 2^32
        for: 10m
        annotations:
          summary: Within an hour, it may hold more than stream_memory allows.
