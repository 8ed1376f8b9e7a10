"""The tables that benchmarks run on: a folder of CSV files, or public tables fetched from OpenML.

A folder may hold a `datasets.json` that gives, by name, each table's `path`, its `numeric`, `categorical` and `text`
columns, its `label`, a `positive_rule` that makes the label binary, and a `clean_path` for a table with real errors.
Without it, every CSV file is a table whose last column is the label.

    python -m benchmarks.tables FOLDER      fetches the OpenML tables into FOLDER
"""

import json
import operator
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets

from picket_tfx.table.cells import decimals
from picket_tfx.table.spec import TableSpec

OPENML = {"wine": "wine-quality-white", "adult": "adult", "titanic": "titanic", "htru2": "HTRU2"}
BUNDLED = {"breast_cancer": datasets.load_breast_cancer, "digits": datasets.load_digits}
_COMPARISONS = {">=": operator.ge, ">": operator.gt, "<=": operator.le, "in": pd.Series.isin}


@dataclass(frozen=True)
class Table:
    name: str
    features: pd.DataFrame
    numeric: list[str]
    labels: pd.Series | None = None
    clean: pd.DataFrame | None = None

    @property
    def kinds(self):
        """For the corruption module. Picket is never given them."""
        return {name: "numeric" if name in self.numeric else "categorical" for name in self.features}

    def split(self, seed):
        """Rows and labels to train and to test on, 80 to 20. As in the paper, a class over 70% is thinned first."""
        labels = self.labels.sample(frac=1, random_state=seed)
        if (counts := labels.value_counts()).max() > 0.7 * len(labels):
            labels = labels.groupby(labels).head(counts.min()).sample(frac=1, random_state=seed)
        parts = labels.iloc[: len(labels) * 4 // 5], labels.iloc[len(labels) * 4 // 5 :]
        return [(self.features.loc[part.index].reset_index(drop=True), part.reset_index(drop=True)) for part in parts]

    def labelled(self):
        """With labels. A table of real errors has none, so its clean copy's last column is made into two classes."""
        if self.labels is not None:
            return self
        features, last = self.clean.iloc[:, :-1], pd.factorize(self.clean.iloc[:, -1])[0]
        numeric = [name for name in self.numeric if name in features]
        features = features.assign(**{name: pd.to_numeric(features[name], errors="coerce") for name in numeric})
        return Table(self.name, features, numeric, pd.Series(last % 2, name="label"))

    def enlarged(self, times):
        """Repeated, with the most varied number jittered so that the copies differ."""
        rows = np.resize(np.arange(len(self.features)), round(times * len(self.features)))
        features = self.features.iloc[rows].reset_index(drop=True)
        if times > 1 and self.numeric:
            column = features[features[self.numeric].nunique().idxmax()]
            moved = column + np.random.default_rng(0).normal(0, 0.02 * column.std(), len(rows))
            features[column.name] = moved.round(decimals(column.dropna().to_numpy()))
        return replace(self, features=features, labels=self.labels.iloc[rows].reset_index(drop=True))


def add_arguments(parser):
    parser.add_argument("folder", type=Path, help="a folder of tables; see benchmarks/tables.py")
    parser.add_argument("names", nargs="*", help="the tables to use, by default all; or breast_cancer, digits")


def load_all(folder, names=()):
    described = Path(folder, "datasets.json")
    files = sorted(Path(folder).glob("*.csv*"))
    known = json.loads(described.read_text()) if described.exists() else [path.name.split(".")[0] for path in files]
    return [load(folder, name) for name in names or known]


def load(folder, name):
    if name in BUNDLED:
        features, labels = BUNDLED[name](return_X_y=True, as_frame=True)
        return Table(name, features, list(features), labels)
    if not (described := Path(folder, "datasets.json")).exists():
        whole = _read(next(Path(folder).glob(f"{name}.csv*")))
        kinds = TableSpec.infer(whole.iloc[:, :-1]).kinds
        numeric = [column for column in kinds if whole[column].dtype.kind in "iuf"]
        return Table(name, whole[list(kinds)], numeric, whole.iloc[:, -1])
    entry = json.loads(described.read_text())[name]
    words = dict.fromkeys(entry["categorical"] + entry["text"], object)
    whole = _read(Path(folder, entry["path"]), words)
    columns = [column for column in whole if column in words or column in entry["numeric"]]
    if "clean_path" in entry:
        dirty, clean = (_read(Path(folder, entry[key]), object)[columns] for key in ("path", "clean_path"))
        return Table(name, dirty, entry["numeric"], clean=clean)
    return Table(name, whole[columns], entry["numeric"], _labels(whole, entry))


def _read(path, dtype=None):
    return pd.read_csv(path, keep_default_na=False, na_values=[""], dtype=dtype)


def _labels(whole, entry):
    if entry["label"] is None:
        return None
    labels, rule = whole[entry["label"]], entry.get("positive_rule")
    if rule is None:
        return labels
    if rule["op"] == "gt_fraction_of":
        return (labels > rule["value"] * whole[rule["column"]]).astype(int).rename(entry["label"])
    return _COMPARISONS[rule["op"]](labels, rule["value"]).astype(int)


def fetch(folder):
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name, public in OPENML.items():
        features, labels = datasets.fetch_openml(public, return_X_y=True, as_frame=True, parser="pandas")
        features.join(labels).to_csv(Path(folder, f"{name}.csv"), index=False)


if __name__ == "__main__":
    fetch(sys.argv[1])
