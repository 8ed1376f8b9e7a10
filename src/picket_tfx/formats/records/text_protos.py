"""Protos that people write by hand: a Schema, an EvalConfig."""

import tensorflow as tf
from google.protobuf import message, text_format

from picket_tfx.core.errors import InputError


def read_text_proto[Proto: message.Message](path: str, kind: type[Proto], role: str) -> Proto:
    """`role` is what an error calls the file, such as "--schema"."""
    if not tf.io.gfile.exists(path) or tf.io.gfile.isdir(path):
        raise InputError(f"{role} {path} is not a file")
    try:
        return text_format.Parse(tf.io.read_file(path).numpy().decode(), kind())
    except (text_format.ParseError, UnicodeDecodeError) as error:
        raise InputError(f"{role} {path} is not a {kind.__name__} as a text proto: {str(error)[:200]}") from error
