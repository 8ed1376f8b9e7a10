"""Which injected faults stock TFDV catches and which these checks catch, with the false alarms of each.

Half of each table is the baseline, and the rest is cut into batches. A fault is caught when it adds an anomaly that
the same batch does not raise when clean. Any anomaly on a clean batch is a false alarm.

    python -m benchmarks.checks FOLDER [TABLE ...]
"""

import argparse
import sys

import numpy as np
import pandas as pd
import tensorflow_data_validation as tfdv
from tensorflow_metadata.proto.v0 import schema_pb2

from benchmarks import tables
from picket_tfx import InputError, Picket
from picket_tfx.checks.drift import joint_drift
from picket_tfx.checks.rows import row_anomalies
from picket_tfx.checks.schema import review_schema
from picket_tfx.checks.skew import Thresholds, compare_batches, stats_options
from picket_tfx.formats.anomalies import from_proto
from picket_tfx.guard.corruption import corrupt
from picket_tfx.table.cells import decimals

FAULTS = ["pinned_default", "wrong_units", "swapped_columns", "bad_join", "letter_case", "dropped_feature", "poison"]
CLEAN = "clean (false alarms)"
JENSEN_SHANNON = 0.01
POISON_JITTER = 0.01


def letter_case(frame, numeric, hit, rng):
    words = [name for name in frame if frame[name].dtype == object and frame[name].str.contains("[a-zA-Z]").any()]
    if not words:
        raise InputError("no column has letters")
    name = words[rng.integers(len(words))]
    return {name: frame[name].mask(hit, frame[name].str.swapcase())}


def dropped_feature(frame, numeric, hit, rng):
    name = frame.columns[rng.integers(frame.shape[1])]
    return {name: frame[name].mask(hit)}


def poison(frame, numeric, hit, rng):
    """A tight cluster of near-copies of one real row, as gradient attacks plant. No attack is optimised here."""
    source = frame.iloc[rng.integers(len(frame))]
    changes = {name: frame[name].mask(hit, source[name]) for name in frame}
    for name in numeric:
        moved = source[name] + rng.normal(0, POISON_JITTER * frame[name].std(), len(frame))
        changes[name] = frame[name].mask(hit, moved.round(decimals(frame[name].dropna().to_numpy())))
    return changes


OWN_FAULTS = {fault.__name__: fault for fault in (letter_case, dropped_feature, poison)}


class Systems:
    def __init__(self, baseline):
        self.stock, self.fine = statistics(baseline)
        self.schema = tfdv.infer_schema(self.stock)
        self.with_comparators = tfdv.infer_schema(self.stock)
        for feature in self.with_comparators.feature:
            if feature.type == schema_pb2.BYTES:
                feature.drift_comparator.infinity_norm.threshold = Thresholds().l_infinity
            else:
                feature.drift_comparator.jensen_shannon_divergence.threshold = JENSEN_SHANNON
        self.picket = Picket().fit(baseline)

    def alerts(self, batch, refit):
        """With `refit`, Picket learns from the batch itself, as it does before training, where poison strikes."""
        stock, fine = statistics(batch)
        seen = self.picket.examine(batch)
        added = [
            *compare_batches(self.fine, fine, self.schema, "drift").anomalies,
            *joint_drift(self.picket.baseline_, seen.findings).anomalies,
            *row_anomalies(batch, Picket().fit(batch).findings_ if refit else seen.findings),
        ]
        found = {
            "TFDV schema": from_proto(tfdv.validate_statistics(stock, self.schema)),
            "TFDV with comparators": from_proto(
                tfdv.validate_statistics(stock, self.with_comparators, previous_statistics=self.stock)
            ),
            "Picket's checks alone": added,
            "This pipeline": [*review_schema(fine, self.schema).anomalies, *added],
        }
        return {name: {signature(anomaly): anomaly for anomaly in anomalies} for name, anomalies in found.items()}


def signature(anomaly):
    """What kind of alert it is, whatever its figures."""
    return anomaly.check, anomaly.column, anomaly.details.get("type"), tuple(anomaly.details)


def statistics(rows):
    options = (tfdv.StatsOptions(), stats_options())
    return [tfdv.generate_statistics_from_dataframe(rows.reset_index(drop=True), each) for each in options]


def trials(rows, batches, share):
    """For each batch and fault, and for each batch when clean, the anomalies that each system adds."""
    # One numeric type, so that no fault is caught merely because pandas changed a dtype.
    rows = rows.astype(dict.fromkeys(rows.select_dtypes(["number", "bool"]), float))
    baseline, rest = rows[: len(rows) // 2], rows[len(rows) // 2 :]
    systems = Systems(baseline)
    for seed in range(batches):
        batch = rest[seed::batches].reset_index(drop=True)
        clean = {refit: systems.alerts(batch, refit) for refit in (False, True)}
        yield CLEAN, {name: clean[False][name] | clean[True][name] for name in clean[False]}
        for fault in FAULTS:
            try:
                dirty, changed = corrupt(batch, systems.picket.columns_, OWN_FAULTS.get(fault, fault), share, seed)
            except InputError:
                continue
            if changed.to_numpy().any():
                refit = fault == "poison"
                found = systems.alerts(dirty, refit)
                yield fault, {name: found[name].keys() - clean[refit][name].keys() for name in found}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    tables.add_arguments(parser)
    parser.add_argument("--rows", type=int, default=12_000, help="the most rows to take from a table")
    parser.add_argument("--batches", type=int, default=3)
    parser.add_argument("--share", type=float, default=0.1, help="the share of a batch's rows that a fault hits")
    arguments = parser.parse_args()
    sound = [table for table in tables.load_all(arguments.folder, arguments.names) if table.clean is None]
    if not sound:
        parser.error(f"no clean table in {arguments.folder}")
    results = []
    for table in sound:
        rows = table.features.sample(frac=1, random_state=0).head(arguments.rows)
        for fault, found in trials(rows, arguments.batches, arguments.share):
            results.append({"fault": fault, **{name: bool(anomalies) for name, anomalies in found.items()}})
            if fault == CLEAN:
                for anomaly in found["Picket's checks alone"].values():
                    print(f"{table.name}: false alarm: {anomaly.message}", file=sys.stderr)
            elif not found["This pipeline"]:
                print(f"{table.name}: missed {fault}", file=sys.stderr)
    cells = pd.DataFrame(results).groupby("fault").agg(lambda caught: f"{np.sum(caught)} of {len(caught)}")
    print(cells.reindex([*FAULTS, CLEAN]).fillna("not applicable").to_string())


if __name__ == "__main__":
    main()
