"""Prometheus metrics. Requests are counted in plain lists, which is several times cheaper than the client's locks."""

import bisect
import collections
import itertools
from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from prometheus_client import Metric

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
BUCKET_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0, 60.0)
_LABELS = ("endpoint", "federation", "source", "outcome")

# labels -> a count per bucket, one for the slower requests, and the sum of their seconds
_requests: dict[tuple[str | None, ...], list[float]] = collections.defaultdict(lambda: [0] * (len(BUCKET_SECONDS) + 2))
_dropped_audit_lines = 0


def count_request(endpoint: str, federation: str | None, source: str | None, outcome: str, seconds: float) -> None:
    """Labels must come from the configuration, never from the caller, so that their number stays bounded."""
    counts = _requests[endpoint, federation, source, outcome]
    counts[bisect.bisect_left(BUCKET_SECONDS, seconds)] += 1
    counts[-1] += seconds


def count_dropped_audit_line() -> None:
    global _dropped_audit_lines
    _dropped_audit_lines += 1


def exposition() -> bytes:
    from prometheus_client import REGISTRY, generate_latest

    return generate_latest(_Collector()) + generate_latest(REGISTRY)


class _Collector:
    def collect(self) -> Iterator["Metric"]:
        from prometheus_client.core import CounterMetricFamily, HistogramMetricFamily

        totals = CounterMetricFamily("metafed_requests", "Requests answered", labels=_LABELS)
        durations = HistogramMetricFamily("metafed_request_seconds", "Time taken to answer", labels=_LABELS)
        for key, (*counts, seconds) in _requests.items():
            labels = [label or "" for label in key]
            totals.add_metric(labels, sum(counts))
            bounds = [*map(str, BUCKET_SECONDS), "+Inf"]
            durations.add_metric(labels, list(zip(bounds, itertools.accumulate(counts), strict=True)), seconds)
        yield totals
        yield durations
        dropped = "Audit lines lost because the output was not being read"
        yield CounterMetricFamily("metafed_audit_lines_dropped", dropped, _dropped_audit_lines)
