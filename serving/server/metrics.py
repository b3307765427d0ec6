"""The server's Prometheus metrics."""

from functools import partial

import prometheus_client as prometheus

BATCH_SIZE_BUCKETS = [2**power for power in range(11)]


class ServerMetrics:
    """The collectors of one server, in a private registry."""

    def __init__(self) -> None:
        self.registry = prometheus.CollectorRegistry()
        prometheus.ProcessCollector(registry=self.registry)
        counter = partial(prometheus.Counter, namespace="evenhand", registry=self.registry)
        gauge = partial(prometheus.Gauge, namespace="evenhand", registry=self.registry)
        histogram = partial(prometheus.Histogram, namespace="evenhand", registry=self.registry)
        self.request_count = counter("requests", "API requests", ["status"])
        self.request_seconds = histogram("request_seconds", "Request latency")
        self.batch_size = histogram("batch_texts", "Texts per batch", buckets=BATCH_SIZE_BUCKETS)
        self.queue_cost = gauge("queued_posts", "Total cost of the unanswered requests")
        self.model_version = gauge("model_version", "The version being served")
