"""What `audit` and `run` are asked to do, checked against the table before any slow work starts."""

import dataclasses
import difflib
import logging
from collections.abc import Mapping, Sequence

import pandas as pd

from picket_tfx.core import limits, progress
from picket_tfx.core.errors import InputError
from picket_tfx.core.text import listed
from picket_tfx.findings import removal
from picket_tfx.findings.cutoff import check_cutoff
from picket_tfx.formats.tables import Table, read_table
from picket_tfx.table.spec import TableSpec, check_kinds

LOGGER = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Request:
    """A table, where its results go, the roles of its columns, and the cut-offs. See `picket audit --help`."""

    table: str
    output: str
    label: str | None = None
    key: str | None = None
    exclude: Sequence[str] = ()
    kinds: Mapping[str, str] = dataclasses.field(default_factory=dict)
    sensitive: Sequence[str] = ()
    share: float | None = None
    low: float | None = None
    high: float | None = None
    max_removed: float = removal.MAX_REMOVED
    seed: int = 0
    regression: bool = False

    def __post_init__(self) -> None:
        check_kinds(self.kinds)
        check_cutoff(self.share, self.low, self.high)
        removal.check_max_removed(self.max_removed)
        if self.regression and self.label is None:
            raise InputError("--regression says that the label is a quantity, and needs --label")
        if not 0 <= self.seed < 2**31:
            raise InputError(f"--seed must be from 0 to {2**31 - 1}, got {self.seed}")

    def assign(self, spec: TableSpec) -> TableSpec:
        """`spec` with the roles and kinds that were asked for."""
        return spec.assign(
            label=self.label, key=self.key, exclude=self.exclude, kinds=self.kinds, regression=self.regression
        )


@dataclasses.dataclass(frozen=True)
class PipelineRequest(Request):
    """What a pipeline is asked beyond that. See `picket run --help`."""

    serving: str | None = None
    schema: str | None = None
    module_file: str | None = None
    eval_config: str | None = None
    action: str = "drop"
    false_alarm_rate: float | None = None
    fail: Sequence[str] = ()
    warn: Sequence[str] = ()
    device: str = "auto"
    beam_args: Sequence[str] = ()


def open_table[AnyRequest: Request](request: AnyRequest) -> tuple[Table, AnyRequest]:
    """The table, and the request with each column named as the table spells it.

    Raises:
        InputError: the table cannot be read, is too short, lacks a named column, or has no usable one.
    """
    table = read_table(request.table)
    columns = table.names
    request = dataclasses.replace(
        request,
        label=None if request.label is None else match_column(request.label, columns, "--label"),
        key=None if request.key is None else match_column(request.key, columns, "--key"),
        exclude=[match_column(name, columns, "--exclude") for name in request.exclude],
        kinds={match_column(name, columns, "--kind"): kind for name, kind in request.kinds.items()},
        sensitive=[match_column(name, columns, "--sensitive") for name in request.sensitive],
    )
    if request.label is not None and request.label == request.key:
        raise InputError(f"{request.label!r} cannot be both the label and the key")
    if (readable := len(table) - len(table.problems)) < limits.MIN_ROWS:
        raise InputError(f"at least {limits.MIN_ROWS} readable rows are needed; {table.path} has {readable}")
    request.assign(table.spec).require_features()
    if request.key is not None and (repeats := pd.Series(table.text(request.key)).duplicated().sum()):
        LOGGER.warning("the key %r does not tell rows apart: %d of them repeat an earlier one", request.key, repeats)
    progress.report(f"Read {len(table):,} rows")
    return table, request


def match_column(name: str, columns: Sequence[str], option: str) -> str:
    """The column called `name`, or the only one that differs from it just in letter case and spaces."""
    if name in columns:
        return name
    alike = [column for column in columns if _folded(column) == _folded(name)]
    if len(alike) == 1:
        return alike[0]
    close = alike or difflib.get_close_matches(name, columns, n=1)
    hint = f"did you mean {' or '.join(map(repr, close))}?" if close else f"the columns are {listed(columns)}"
    raise InputError(f"{option} {name!r} is not a column of the table; {hint}")


def _folded(name: str) -> str:
    return "".join(name.casefold().split())
