import dataclasses

import numpy as np
import pandas as pd
import tensorflow_data_validation as tfdv
from tensorflow_data_validation.utils.display_util import get_anomalies_dataframe

from picket_tfx.findings.anomaly import Anomaly
from picket_tfx.formats.anomalies import from_proto, read_anomalies, read_measurements, to_proto, write_anomalies

ANOMALIES = [
    Anomaly("skew", "a.b (é)", "First.", details={"bins": ["x"], "d1": 0.5}),
    Anomaly("rows", "", "Whole rows.", "error"),
    Anomaly("drift", "a.b (é)", "Second.", "error"),
]


def test_a_folder_gives_back_what_was_written_in_one_file_a_split(tmp_path):
    write_anomalies(str(tmp_path), "train", ANOMALIES, {"counts": np.arange(2)})
    write_anomalies(str(tmp_path), "day-2", [])
    read = read_anomalies(str(tmp_path))
    assert list(map(dataclasses.asdict, read["train"])) == list(map(dataclasses.asdict, ANOMALIES))
    assert read["day-2"] == []
    assert read_measurements(str(tmp_path)) == {"train": {"counts": [0, 1]}, "day-2": {}}
    assert [path.name for path in (tmp_path / "Split-train").iterdir()] == ["SchemaDiff.pb"]


def test_the_stock_viewer_shows_every_message():
    assert list(get_anomalies_dataframe(to_proto(ANOMALIES)).iloc[:, 1]) == ["First. Second.", "Whole rows."]
    assert get_anomalies_dataframe(to_proto([])).empty


def test_stock_anomalies_are_errors_only_when_they_would_spoil_a_model():
    before = pd.DataFrame({"city": ["a", "b"], "age": [1, 2], "size": [1, 2]})
    after = pd.DataFrame({"city": ["a", "new"], "size": ["one", "two"]})
    schema = tfdv.infer_schema(tfdv.generate_statistics_from_dataframe(before))
    anomalies = from_proto(tfdv.validate_statistics(tfdv.generate_statistics_from_dataframe(after), schema))
    assert {(a.check, a.column, a.severity) for a in anomalies} == {
        ("schema", "city", "warning"),
        ("schema", "age", "error"),
        ("schema", "size", "error"),
    }
