"""The detectors and the downstream models that Picket is measured beside. A higher score is worse."""

import numpy as np
import pandas as pd
from sklearn import compose, covariance, ensemble, impute, linear_model, neighbors, neural_network, pipeline, svm
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.preprocessing import OneHotEncoder, StandardScaler

FITTED_ROWS = 5000  # For the peers whose cost grows faster than the rows.
MODELS = {
    "LR": lambda: linear_model.LogisticRegression(max_iter=300),
    "SVM": lambda: svm.LinearSVC(random_state=0),
    "NN": lambda: neural_network.MLPClassifier((100, 100), max_iter=30, random_state=0),
}


def encoder(frame, numeric):
    words = OneHotEncoder(max_categories=64, handle_unknown="ignore", sparse_output=False, dtype="float32")
    numbers = pipeline.make_pipeline(impute.SimpleImputer(), StandardScaler())
    return compose.make_column_transformer((numbers, numeric), (words, [name for name in frame if name not in numeric]))


def classifier(name, frame, numeric):
    return pipeline.make_pipeline(encoder(frame, numeric), MODELS[name]())


def forest(table):
    """IsolationForest, fitted, for raw rows."""
    trees = ensemble.IsolationForest(random_state=0)
    return pipeline.make_pipeline(encoder(table.features, table.numeric), trees).fit(table.features)


def self_confidence(rows, codes):
    """cleanlab's default label score: the given label's probability under cross-validated boosted trees."""
    x = encoder(rows, list(rows.select_dtypes("number"))).fit_transform(rows)
    folds, model = (
        StratifiedKFold(5, shuffle=True, random_state=0),
        ensemble.HistGradientBoostingClassifier(random_state=0),
    )
    return cross_val_predict(model, x, codes, cv=folds, method="predict_proba")[np.arange(len(codes)), codes]


def scores(frame, numeric, seed, names=None):
    """By peer, each row's score."""
    x = encoder(frame, numeric).fit_transform(frame).astype("float32")
    some = np.random.default_rng(seed).permutation(x)[:FITTED_ROWS]
    peers = {
        "IsolationForest": lambda: -ensemble.IsolationForest(random_state=seed).fit(x).score_samples(x),
        "OneClassSVM": lambda: -svm.OneClassSVM(nu=0.2).fit(some).score_samples(x),
        "kNN": lambda: neighbors.NearestNeighbors(n_neighbors=10).fit(x).kneighbors()[0].mean(axis=1),
        "BoostedTrees": lambda: boosted_trees(frame, numeric),
        "VAE": lambda: variational_autoencoder(some, seed).decision_function(x),
    }
    if len(numeric) == frame.shape[1]:
        peers["MCD"] = lambda: covariance.MinCovDet(random_state=seed).fit(some).mahalanobis(x)
    return {name: score() for name, score in peers.items() if names is None or name in names}


def variational_autoencoder(x, seed):
    from pyod.models.vae import VAE

    return VAE(
        epoch_num=15,
        batch_size=128,
        preprocessing=False,
        output_activation_name="identity",
        random_state=seed,
        verbose=0,
    ).fit(x)


def boosted_trees(frame, numeric):
    """The summed surprise of each column under trees that predict it from the rest, out of fold."""
    table = pd.DataFrame({name: column if name in numeric else _ranked(column) for name, column in frame.items()})
    settings = {
        "max_iter": 30,
        "learning_rate": 0.15,
        "max_leaf_nodes": 15,
        "early_stopping": False,
        "l2_regularization": 1,
    }
    folds = np.array_split(np.random.default_rng(0).permutation(len(table)), 2)
    total, folds = np.zeros(len(table)), [folds, folds[::-1]]
    for name in [name for name, column in table.items() if min(column.iloc[fold].nunique() for fold in folds[0]) > 1]:
        x, y = table.drop(columns=name).to_numpy(float), table[name].fillna(table[name].median()).to_numpy()
        if name in numeric:
            trees = ensemble.HistGradientBoostingRegressor(loss="absolute_error", **settings)
            error = np.abs(cross_val_predict(trees, x, y, cv=folds) - y)
            total += 2 * np.log1p(error / (2 * np.median(error) + 0.1 * error.mean() + 1e-9))
        else:
            trees = ensemble.HistGradientBoostingClassifier(**settings)
            total -= np.log(
                cross_val_predict(trees, x, y, cv=folds, method="predict_proba")[np.arange(len(y)), y] + 1e-3
            )
    return total


def _ranked(column, most=15):
    """Each word's rank by frequency, with the rarer ones as one."""
    words = column.map(str)
    return np.minimum(words.value_counts().index.get_indexer(words), most)
