"""Whether a run may go on, given its anomalies."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import override

from picket_tfx.core.errors import InputError
from picket_tfx.findings.anomaly import Anomaly, Check, Severity


@dataclass(frozen=True)
class Verdict:
    """Every distinct anomaly that the gate saw, and those among them that close it."""

    anomalies: tuple[Anomaly, ...]
    failures: tuple[Anomaly, ...]

    @property
    def passed(self) -> bool:
        return not self.failures

    @property
    def message(self) -> str:
        if self.passed:
            return f"The gate passed. Warnings: {len(self.anomalies)}."
        first = self.failures[0]
        place = f" on {first.column}" if first.column else ""
        more = f" ({len(self.failures) - 1} more failed.)" if len(self.failures) > 1 else ""
        return f"The {first.check} check failed{place}: {first.message}{more}"


class GateClosedError(Exception):
    """The gate stopped the run on purpose. `verdict` says why."""

    def __init__(self, verdict: Verdict) -> None:
        super().__init__(verdict)
        self.verdict = verdict

    @override
    def __str__(self) -> str:
        return self.verdict.message


@dataclass(frozen=True)
class Policy:
    """Checks in `fail` close the gate on any anomaly, checks in `warn` never do, and the others do on an error."""

    fail: Collection[str] = ()
    warn: Collection[str] = ()

    def __post_init__(self) -> None:
        for name in (*self.fail, *self.warn):
            if name not in Check:
                raise InputError(f"a check is one of {', '.join(Check)}, got {name!r}")
            if name in self.fail and name in self.warn:
                raise InputError(f"the check {name!r} cannot both warn and fail")

    def judge(self, anomalies: Iterable[Anomaly]) -> Verdict:
        seen = tuple(dict.fromkeys(anomalies))
        return Verdict(seen, tuple(filter(self._fails, seen)))

    def _fails(self, anomaly: Anomaly) -> bool:
        if anomaly.check in self.fail:
            return True
        return anomaly.severity == Severity.ERROR and anomaly.check not in self.warn
