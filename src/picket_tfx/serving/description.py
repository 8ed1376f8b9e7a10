"""guard.json, the facts about a guard that travel inside its SavedModel."""

import json
import os
from typing import TypedDict

import tensorflow as tf

DESCRIPTION = os.path.join("assets.extra", "guard.json")


class Description(TypedDict):
    """What `export` saves.

    Attributes:
        threshold: the score above which a query is flagged.
        calibration_rows, victims: how many clean rows set the threshold, and how many victims trained the detector.
        inputs: by feature, its argument in the signature `serving_raw`.
        types: by feature, its `FeatureType` in the Schema.
    """

    threshold: float
    false_alarm_rate: float
    calibration_rows: int
    victims: int
    withhold: bool
    classes: list[str]
    notes: list[str]
    inputs: dict[str, str]
    types: dict[str, int]


def write_description(description: Description, folder: str) -> None:
    path = os.path.join(folder, DESCRIPTION)
    tf.io.gfile.makedirs(os.path.dirname(path))
    with tf.io.gfile.GFile(path, "w") as file:
        file.write(json.dumps(description, indent=1))
