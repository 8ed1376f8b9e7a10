"""Drive code with Examples that a Schema allows, and narrow each failure to the features and values behind it."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import override

import tensorflow as tf

from picket_tfx.checks.edge_cases import Case, EdgeCases, describe_case
from picket_tfx.core import progress
from picket_tfx.core.errors import InputError

MIN_EXAMPLES = 256
_MAX_ERROR_LENGTH = 300

type Run = Callable[[list[tf.train.Example]], object]


@dataclass(frozen=True)
class Failure:
    """What broke the code.

    Attributes:
        features: each guilty feature's values, or None where it was absent. Empty when no one case is to blame.
        error: what the code raised.
    """

    features: Case
    error: str

    @override
    def __str__(self) -> str:
        return f"{describe_case(self.features) or 'no single feature'}: {self.error}"


def find_failures(source: EdgeCases, run: Run, max_failures: int = 5) -> list[Failure]:
    """Call `run`, which raises when it breaks, on every case. Gives at most one failure for each feature.

    Sound code is called once. Each failure costs about log2(cases) more calls.
    """
    if max_failures < 1:
        raise InputError(f"max_failures must be 1 or more, got {max_failures}")
    cases = source.cases()
    size = max(MIN_EXAMPLES, 2 * len(cases))
    calls = itertools.count(1)

    def attempt(chosen: list[Case]) -> str:
        # Cases repeat, so that code which reads a few batches meets them; plain rows between them keep columns varied.
        rows = itertools.cycle([row for case in chosen or [{}] for row in (case, {})])
        examples = source.examples(list(itertools.islice(rows, size)))
        progress.report(f"Fuzzing, attempt {next(calls)}")
        try:
            run(examples)
        except Exception as error:
            return f"{type(error).__name__}: {_last_words(error)}"
        return ""

    failures: list[Failure] = []
    while len(failures) < max_failures and (error := attempt(cases)):
        if not failures and (plain_error := attempt([])):
            return [Failure({}, f"even plain examples fail. {plain_error}")]
        failures.append(_narrow(cases, error, attempt))
        guilty = failures[-1].features
        cases = [rest for case in cases if (rest := {name: case[name] for name in case if name not in guilty})]
        if not guilty or not cases:
            break
    return failures


def _narrow(cases: list[Case], error: str, attempt: Callable[[list[Case]], str]) -> Failure:
    while len(cases) > 1:
        half = len(cases) // 2
        cases = cases[:half] if attempt(cases[:half]) else cases[half:]
    case = cases[0]
    if not (alone := attempt([case])):
        return Failure({}, error)
    for name in list(case):
        rest = {other: values for other, values in case.items() if other != name}
        if rest and (without := attempt([rest])):
            case, alone = rest, without
    return Failure(case, alone)


def _last_words(error: Exception) -> str:
    """One line. TensorFlow puts the cause after a stack of the graph's nodes, and node names after that."""
    lines = [line.strip() for line in str(error).splitlines() if line.strip() and not line.strip().startswith("[[")]
    if not lines:
        return ""
    cause = lines[-1] if isinstance(error, tf.errors.OpError) else lines[0]
    return cause[:_MAX_ERROR_LENGTH]
