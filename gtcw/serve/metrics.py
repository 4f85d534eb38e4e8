"""What /metrics shows."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

REGISTRY = CollectorRegistry()
ProcessCollector(registry=REGISTRY)

_SECONDS = (0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300)

REQUESTS = Counter(
    "gtcw_requests", "Finished requests; status 499 is a disconnect", ("path", "status"), registry=REGISTRY
)
REQUEST_SECONDS = Histogram(
    "gtcw_request_seconds", "Time to a reply's end", ("path",), buckets=_SECONDS, registry=REGISTRY
)
FIRST_TEXT_SECONDS = Histogram(
    "gtcw_first_text_seconds", "Time to an answer's first text", buckets=_SECONDS, registry=REGISTRY
)
OPEN_REQUESTS = Gauge("gtcw_open_requests", "Requests waiting or running", ("kind",), registry=REGISTRY)
RUNNING_ANSWERS = Gauge("gtcw_running_answers", "Answers being written", registry=REGISTRY)
TOKENS = Counter(
    "gtcw_tokens", "Tokens of prompts, cached ones, and completions", ("kind",), registry=REGISTRY
)
UPSTREAM = Gauge(
    "gtcw_upstream_total", "Requests and tokens that the upstream served", ("kind",), registry=REGISTRY
)
