"""Model unit tests: drive a Trainer module file or a SavedModel with Examples at the edges of a Schema."""

import json
import os
import tempfile
from collections.abc import Callable, Mapping

import numpy as np
import tensorflow as tf
from tensorflow_metadata.proto.v0 import schema_pb2

from picket_tfx.checks.edge_cases import EdgeCases
from picket_tfx.checks.fuzz import Failure, Run, find_failures
from picket_tfx.core.errors import InputError
from picket_tfx.formats.records import shards
from picket_tfx.formats.records.schema import SERVING, absent_in
from picket_tfx.formats.records.text_protos import read_text_proto

_SMALLEST_BATCH = 8  # Training gets enough steps to read every example in batches of this size.


def fuzz(
    schema: schema_pb2.Schema | str | os.PathLike,
    *,
    module_file: str | os.PathLike | None = None,
    model: str | os.PathLike | None = None,
    label: str | None = None,
    custom_config: Mapping[str, object] | None = None,
    seed: int = 0,
    max_failures: int = 5,
) -> list[Failure]:
    """The features and values that break the code. In a test: `assert fuzz(schema, module_file=path) == []`.

    Code breaks when it raises, trains weights that are not finite, or serves outputs that are not finite.

    Args:
        schema: a Schema, or the path of its text proto.
        module_file: a Trainer's module, whose `run_fn` reads raw Examples.
        model: instead of a module, a SavedModel's folder. Its default signature is called.
        label: a feature that gets ordinary values in training and is absent in serving, as is any that the Schema
            keeps out of the SERVING environment.
        custom_config: what the Trainer would pass to `run_fn`.
        seed: fixes the examples.
        max_failures: stop after this many.
    """
    if (module_file is None) == (model is None):
        raise InputError(f"give either a module file or a model, got {module_file!r} and {model!r}")
    if not isinstance(schema, schema_pb2.Schema):
        schema = read_text_proto(os.fspath(schema), schema_pb2.Schema, "the schema")
    if label is not None and label not in {feature.name for feature in schema.feature}:
        raise InputError(f"the schema has no feature {label!r}")
    labels = absent_in(schema, SERVING) | ({label} if label else set())
    if model is not None:
        return find_failures(EdgeCases(schema, seed=seed, omit=labels), _server(os.fspath(model)), max_failures)
    train = _trainer(os.fspath(module_file or ""), schema, custom_config)
    return find_failures(EdgeCases(schema, seed=seed, labels=labels), train, max_failures)


def _trainer(module_file: str, schema: schema_pb2.Schema, custom_config: Mapping[str, object] | None) -> Run:
    from tfx.components.trainer import fn_args_utils
    from tfx.types import standard_artifacts
    from tfx.utils import import_utils, io_utils

    try:
        run_fn = import_utils.import_func_from_source(module_file, "run_fn")
    except Exception as error:
        raise InputError(f"cannot load run_fn from {module_file!r}: {error}") from error

    def train(examples: list[tf.train.Example]) -> None:
        with tempfile.TemporaryDirectory() as folder:
            rows, schema_artifact = standard_artifacts.Examples(), standard_artifacts.Schema()
            rows.uri, schema_artifact.uri = os.path.join(folder, "examples"), os.path.join(folder, "schema")
            rows.split_names = json.dumps(["train", "eval"])
            io_utils.write_pbtxt_file(os.path.join(schema_artifact.uri, "schema.pbtxt"), schema)
            for split in ("train", "eval"):
                with shards.shard_writer(shards.shard_path(shards.split_folder(rows.uri, split), 0)) as write:
                    write(example.SerializeToString() for example in examples)
            steps = json.dumps({"num_steps": len(examples) // _SMALLEST_BATCH})
            arguments = fn_args_utils.get_common_fn_args(
                {"examples": [rows], "schema": [schema_artifact]},
                {"train_args": steps, "eval_args": steps, "custom_config": json.dumps(custom_config)},
                folder,
            )
            arguments.schema_file = arguments.schema_path
            arguments.serving_model_dir, arguments.eval_model_dir, arguments.model_run_dir = (
                os.path.join(folder, name) for name in ("serving", "eval", "run")
            )
            run_fn(arguments)
            if tf.saved_model.contains_saved_model(arguments.serving_model_dir):
                _check_weights(arguments.serving_model_dir)
                _server(arguments.serving_model_dir)(examples)

    return train


def _check_weights(folder: str) -> None:
    checkpoint = tf.train.load_checkpoint(os.path.join(folder, "variables", "variables"))
    for name, dtype in checkpoint.get_variable_to_dtype_map().items():
        if dtype.is_floating and not np.isfinite(checkpoint.get_tensor(name)).all():
            raise FloatingPointError("training gave weights that are not finite")


def _server(folder: str) -> Run:
    if not tf.saved_model.contains_saved_model(folder):
        raise InputError(f"no SavedModel at {folder!r}")
    loaded = tf.saved_model.load(folder)
    if "serving_default" not in loaded.signatures:
        raise InputError(f"the model needs a signature named serving_default, and has {list(loaded.signatures)}")
    specs = loaded.signatures["serving_default"].structured_input_signature[1]

    def serve(examples: list[tf.train.Example]) -> None:
        signature: Callable[..., dict[str, tf.Tensor]] = loaded.signatures["serving_default"]
        for name, output in signature(**_inputs(specs, examples)).items():
            if output.dtype.is_floating and not np.isfinite(output).all():
                raise FloatingPointError(f"the model's output {name} is not finite")

    return serve


def _inputs(specs: Mapping[str, tf.TensorSpec], examples: list[tf.train.Example]) -> dict[str, tf.Tensor]:
    """Serialized Examples for a signature with one string input that is no feature; else one tensor a feature."""
    # Signatures spell their arguments as identifiers, and keep a feature's real name in the spec.
    names = {argument: spec.name or argument for argument, spec in specs.items()}
    present = {name for example in examples for name in example.features.feature}
    if [spec.dtype for spec in specs.values()] == [tf.string] and present.isdisjoint(names.values()):
        return dict.fromkeys(specs, tf.constant([example.SerializeToString() for example in examples]))
    return {argument: _dense(examples, names[argument], spec) for argument, spec in specs.items()}


def _dense(examples: list[tf.train.Example], name: str, spec: tf.TensorSpec) -> tf.Tensor:
    features = [example.features.feature.get(name, tf.train.Feature()) for example in examples]
    rows = [[*each.bytes_list.value, *each.int64_list.value, *each.float_list.value] for each in features]
    shape = [size or len(rows[0]) for size in spec.shape[1:]] if spec.shape.rank else []
    if not rows[0] or any(len(row) != np.prod(shape) for row in rows):
        raise ValueError(f"the signature takes {name} as a dense tensor of shape {spec.shape}")
    return tf.reshape(tf.cast(tf.constant(rows), spec.dtype), [len(rows), *shape])
