"""How well Picket finds corrupted rows, beside its peers. Picket always has its default settings.

.venv-benchmarks/bin/python -m benchmarks.detection FOLDER [TABLE ...] [--parts noise faults ...]
"""

import argparse
import contextlib
from functools import partial
from unittest import mock

import numpy as np
from sklearn.metrics import average_precision_score, f1_score, precision_score, recall_score, roc_auc_score

from benchmarks import attacks, measure, peers, tables
from picket_tfx import InputError, Picket
from picket_tfx.guard.corruption import corrupt
from picket_tfx.model.training.trust import Reviews

NOISES = ["random", "systematic", "subtle"]
BUGS = ["pinned_default", "wrong_units", "swapped_columns", "bad_join", "typos"]
POISONS = {
    "back-gradient": attacks.back_gradient,
    "jittered clusters": attacks.clusters,
    "exact clusters": partial(attacks.clusters, jitter=0),
}
VARIANTS = {
    "default": {},
    "schema stream alone": {"streams": "schema"},
    "value stream alone": {"streams": "value"},
    "no early filtering": {},
}
SHARE = 0.2


def judged(picket, dirty, changed):
    truth, found = changed.any(axis=1), picket.findings_
    cells = picket.cell_scores(dirty).reindex(columns=dirty.columns, fill_value=0)
    return {
        "Picket": roc_auc_score(truth, found["score"]),
        "F1": f1_score(truth, found["flagged"]),
        "cell AP": average_precision_score(changed.to_numpy().ravel(), cells.to_numpy().ravel()),
        "clean lost": found["flagged"][~truth].mean(),
    }


def noise(table, seed, fault, share=SHARE, rivals=None):
    try:
        dirty, changed = corrupt(table.features, table.kinds, fault, share, seed)
    except InputError:
        return []
    if not (truth := changed.any(axis=1)).any():
        return []
    theirs = {name: roc_auc_score(truth, own) for name, own in peers.scores(dirty, table.numeric, seed, rivals).items()}
    ours = judged(Picket(random_state=seed).fit(dirty), dirty, changed)
    return [{"table": table.name, "fault": fault, "share": share, "seed": seed, **ours, **theirs}]


def faults(table, seed, fault, share):
    return noise(table, seed, fault, share, ["kNN", "BoostedTrees"])


def clean(table, seed):
    return [{"table": table.name, "flagged": Picket(random_state=seed).fit(table.features).findings_["flagged"].mean()}]


def natural(table, seed):
    """The rarest class, thinned to 5% of the rows."""
    rare = (table.labels == table.labels.value_counts().idxmin()).to_numpy()
    kept = np.r_[
        np.flatnonzero(~rare), np.random.default_rng(seed).permutation(np.flatnonzero(rare))[: (~rare).sum() // 19]
    ]
    rows, rare = table.features.iloc[kept], rare[kept]
    found = Picket(random_state=seed).fit(rows).findings_
    scores = {"Picket": found["score"], **peers.scores(rows, table.numeric, seed, ["kNN", "IsolationForest"])}
    areas = {name: roc_auc_score(rare, own) for name, own in scores.items()}
    return [{"table": table.name, **areas, "rare rows flagged": found["flagged"][rare].mean()}]


def downstream(table, seed, fault):
    """Accuracy on clean test rows, after training on what each way of filtering leaves."""
    if fault == "back-gradient" and len(table.numeric) < table.features.shape[1]:
        return []
    (rows, labels), test = table.split(seed)
    if fault in POISONS:
        rows, labels, truth = POISONS[fault](rows, labels, SHARE, seed)
    else:
        rows, changed = corrupt(rows, table.kinds, fault, SHARE, seed)
        truth = changed.any(axis=1).to_numpy()
    found = Picket(random_state=seed).fit(rows, labels).findings_
    flagged, rank = found["flagged"].to_numpy(), found["score"].rank(pct=True, method="first").to_numpy()
    ways = {"clean": truth, "unfiltered": rank > 1, "Picket": flagged}
    ways |= {f"worst {share:.0%}": rank > 1 - share for share in (0.1, 0.2, 0.3)}
    facts = {
        "AUROC": roc_auc_score(truth, found["score"]),
        "caught": flagged[truth].mean(),
        "lost": flagged[~truth].mean(),
    }

    def accuracy(model, gone):
        return peers.classifier(model, rows, table.numeric).fit(rows[~gone], labels[~gone]).score(*test)

    return [
        {
            "table": table.name,
            "fault": fault,
            "model": model,
            **facts,
            **{way: accuracy(model, gone) for way, gone in ways.items()},
        }
        for model in peers.MODELS
    ]


def ablation(table, seed, fault, variant):
    dirty, changed = corrupt(table.features, table.kinds, fault, SHARE, seed)
    trusting = mock.patch.object(Reviews, "trust", lambda reviews, judged, odds: np.ones(len(odds)))
    with trusting if variant == "no early filtering" else contextlib.nullcontext():
        picket = Picket(random_state=seed, **VARIANTS.get(variant, {"preset": variant})).fit(dirty)
    return [{"table": table.name, "variant": variant, **judged(picket, dirty, changed)}]


def real(table, seed):
    changed = table.features.fillna("") != table.clean.fillna("")
    picket = Picket(random_state=seed).fit(table.features)
    blamed = picket.cell_scores(table.features).reindex(columns=changed.columns, fill_value=0) > 0.5
    both = changed.to_numpy().ravel(), blamed.to_numpy().ravel()
    shares = {"dirty rows": changed.any(axis=1).mean(), "flagged rows": picket.findings_["flagged"].mean()}
    return [
        {"table": table.name, **shares, "cell precision": precision_score(*both), "cell recall": recall_score(*both)}
    ]


# Each part's function, its further arguments, the tables that suit it, and the groupings to show.
PARTS = {
    "noise": (noise, [(each,) for each in NOISES], "sound", [["table", "fault"], ["fault"]]),
    "faults": (faults, [(each, share) for each in BUGS for share in (0.01, 0.1, 0.3)], "sound", [["fault", "share"]]),
    "clean": (clean, [()], "sound", [["table"]]),
    "natural": (natural, [()], "labelled", [["table"]]),
    "downstream": (
        downstream,
        [(each,) for each in [*NOISES[:2], *POISONS]],
        "binary",
        [["fault", "table"], ["fault", "model"]],
    ),
    "ablation": (ablation, [("systematic", each) for each in VARIANTS], "sound", [["variant"]]),
    "paper": (ablation, [("systematic", each) for each in ("default", "paper")], "sound", [["table", "variant"]]),
    "real": (real, [()], "dirty", [["table"]]),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    tables.add_arguments(parser)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=[part for part in PARTS if part != "paper"])
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--jobs", type=int, default=2)
    arguments = parser.parse_args()
    every = tables.load_all(arguments.folder, arguments.names)
    labelled = [table for table in every if table.labels is not None]
    suited = {
        "sound": [table for table in every if table.clean is None],
        "dirty": [table for table in every if table.clean is not None],
        "labelled": labelled,
        "binary": [table for table in labelled if set(table.labels) == {0, 1}],
    }
    for part in arguments.parts:
        work, variants, kind, groupings = PARTS[part]
        cases = [(table, seed, *more) for table in suited[kind] for more in variants for seed in arguments.seeds]
        if not cases:
            continue
        results = measure.gathered(work, cases, arguments.jobs)
        for grouping in groupings:
            measure.show(
                f"{part}: means",
                results.drop(columns="seed", errors="ignore").groupby(grouping).mean(numeric_only=True),
            )
        if part == "noise":
            by_seed = results.groupby("seed").mean(numeric_only=True)
            measure.show("noise: over all cases, and the spread over seeds", by_seed.agg(["mean", "std"]))


if __name__ == "__main__":
    main()
