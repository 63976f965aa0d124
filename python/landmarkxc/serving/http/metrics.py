"""What the server counts, for Prometheus. No label of a metric comes from a caller."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 5.0, 30.0)


class Metrics:
    """One application's metrics."""

    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self._seconds = Histogram(
            "landmarkxc_request_seconds",
            "Time to answer a request.",
            ["call", "project", "status"],
            registry=registry,
            buckets=_BUCKETS,
        )
        self._documents = Counter(
            "landmarkxc_documents", "Documents tagged.", ["project"], registry=registry
        )
        self._loads = Counter(
            "landmarkxc_model_loads", "Model files read.", ["project", "outcome"], registry=registry
        )
        self._stale = Gauge(
            "landmarkxc_model_stale", "1 if the file is unusable.", ["project"], registry=registry
        )
        # Looking a series up by its labels costs more than counting.
        self._timers: dict[tuple[str, str, int], Histogram] = {}
        self._tallies: dict[str, Counter] = {}

    def answered(self, call: str, project: str, status: int, seconds: float) -> None:
        """Count a request."""
        key = call, project, status
        if (timer := self._timers.get(key)) is None:
            timer = self._timers[key] = self._seconds.labels(*key)
        timer.observe(seconds)

    def tagged(self, project: str, n_documents: int) -> None:
        """Count documents of a project that was loaded."""
        self._tallies[project].inc(n_documents)

    def loaded(self, project: str, *, succeeded: bool) -> None:
        """Count a reading of a model's file."""
        self._tallies[project] = self._documents.labels(project)
        self._loads.labels(project, "ok" if succeeded else "failed").inc()
        self._stale.labels(project).set(not succeeded)
