"""Protos that people write by hand: a Schema, an EvalConfig."""

import re

import tensorflow as tf
from google.protobuf import message, text_format

from picket_tfx.core.errors import InputError

_LONGEST_CAUSE = 200  # The parser quotes the line, which may be the whole file.


def read_text_proto[Proto: message.Message](path: str, kind: type[Proto], role: str) -> Proto:
    """`role` is what an error calls the file, such as "--schema"."""
    try:
        if not tf.io.gfile.exists(path) or tf.io.gfile.isdir(path):
            raise InputError(f"{role} {path} is not a file")
        return text_format.Parse(tf.io.read_file(path).numpy().decode(), kind())
    except tf.errors.OpError as error:
        raise InputError(f"{role} {path} cannot be read: {_cause(error)}") from error
    except (text_format.ParseError, UnicodeDecodeError) as error:
        raise InputError(
            f"{role} {path} is not a {kind.__name__} as a text proto: {str(error)[:_LONGEST_CAUSE]}"
        ) from error


def _cause(error: tf.errors.OpError) -> str:
    """The error on one line, without the name of the op that TensorFlow puts around it."""
    return " ".join(re.sub(r"\{\{.*?\}\}|\[Op:.*", "", error.message).split())[:_LONGEST_CAUSE]
