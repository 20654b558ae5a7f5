# Jaeger for one machine: jaeger --config docs/jaeger.yaml
#
# Without a configuration, Jaeger listens on every interface and traces itself.
# This one listens on loopback only, and keeps traces in memory until it exits.
# Each port can be moved with the variable that it names.

receivers:
  otlp:
    protocols:
      http:
        endpoint: "127.0.0.1:${env:JAEGER_OTLP_HTTP_PORT:-4318}"
      grpc:
        endpoint: "127.0.0.1:${env:JAEGER_OTLP_GRPC_PORT:-4317}"

exporters:
  jaeger_storage_exporter:
    trace_storage: traces

extensions:
  jaeger_query:
    http:
      endpoint: "127.0.0.1:${env:JAEGER_UI_PORT:-16686}"
    grpc:
      endpoint: "127.0.0.1:${env:JAEGER_QUERY_GRPC_PORT:-16685}"
    enable_tracing: false
    storage:
      traces: traces
  jaeger_storage:
    backends:
      traces:
        memory:
          max_traces: 100000

service:
  extensions:
    - jaeger_storage
    - jaeger_query
  # With no processor between the two, a span that is accepted has been stored.
  pipelines:
    traces:
      receivers:
        - otlp
      exporters:
        - jaeger_storage_exporter
  telemetry:
    # Any other level opens a port for metrics.
    metrics:
      level: none
    logs:
      level: warn
