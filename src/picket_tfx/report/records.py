"""The types of a summary and its sections, as summary.json holds them. docs/report.md says what each key means."""

from enum import StrEnum
from typing import NotRequired, TypedDict

from picket_tfx.checks.distances import DistanceRecord
from picket_tfx.checks.rows import GroupLoss
from picket_tfx.findings.anomaly import AnomalyRecord
from picket_tfx.importance.effect_records import EffectSection
from picket_tfx.importance.effect_records import Treatment as Treatment


class Stage(StrEnum):
    TRAINING = "training"
    SERVING = "serving"


class Level(StrEnum):
    OK = "ok"
    WARNING = "warning"
    ERROR = "error"


class VerdictRecord(TypedDict):
    level: str  # A `Level`.
    headline: str
    detail: str


class ColumnBlame(TypedDict):
    column: str
    rows: int


class SliceRecord(TypedDict):
    text: str
    support: float
    coverage: float
    rate: float


class ScoreHistogram(TypedDict):
    edges: list[float]
    kept: list[int]
    flagged: list[int]


class ClassCount(TypedDict):
    prediction: str
    rows: int
    flagged: int


class WorstRow(TypedDict):
    row: str
    score: float
    flagged: bool
    kind: str  # A `RowKind`.
    column: str
    value: str
    suggestion: str
    reason: str
    prediction: NotRequired[str]
    bad: list[str]
    cells: dict[str, str]
    cells_left_out: int


class CutoffRecord(TypedDict, total=False):
    low: float | None
    high: float


class Dependency(TypedDict):
    column: str
    predictor: str
    strength: float


class SuspectLabel(TypedDict):
    score: float
    row: str
    label: str
    suggested: str


class LabelsSection(TypedDict):
    rows: int
    flagged: int
    missing: int
    worst: list[SuspectLabel]


class GateSection(TypedDict):
    passed: bool
    message: NotRequired[str]


class PipelineSection(TypedDict):
    pushed_model: str | None
    artifacts: dict[str, str]


class Summary(TypedDict):
    """Strict JSON, so a summary that was read back from disk equals a fresh one."""

    format_version: int
    stage: str  # A `Stage`.
    verdict: VerdictRecord
    rows: int
    kept: int
    flagged: int
    removed: int
    anomalies: list[AnomalyRecord]
    kinds: dict[str, int]
    blame: list[ColumnBlame]
    slices: list[SliceRecord]
    scores: ScoreHistogram
    classes: list[ClassCount]
    worst: list[WorstRow]
    title: NotRequired[str]
    cutoff: NotRequired[CutoffRecord]
    columns: NotRequired[dict[str, str]]
    left_out: NotRequired[dict[str, str]]
    dependencies: NotRequired[list[Dependency]]
    groups: NotRequired[list[GroupLoss]]
    serving: NotRequired["Summary"]
    labels: NotRequired[LabelsSection]
    filtering_effect: NotRequired[EffectSection]
    gate: NotRequired[GateSection]
    distances: NotRequired[dict[str, dict[str, DistanceRecord]]]
    schema_diff: NotRequired[str]
    pipeline: NotRequired[PipelineSection]
    files: NotRequired[list[str]]
