import pytest
import tensorflow as tf

from picket_tfx import InputError
from picket_tfx.formats.records.text_protos import read_text_proto


def test_a_file_that_cannot_be_read_is_an_input_error(tmp_path, monkeypatch):
    (path := tmp_path / "example.pbtxt").write_text("features {}")
    assert read_text_proto(str(path), tf.train.Example, "--schema").HasField("features")

    def refuse(name):
        raise tf.errors.PermissionDeniedError(None, None, "{{function_node read}} Permission\ndenied [Op:ReadFile]")

    monkeypatch.setattr(tf.io, "read_file", refuse)
    with pytest.raises(InputError, match=r"^--schema \S+ cannot be read: Permission denied$"):
        read_text_proto(str(path), tf.train.Example, "--schema")
