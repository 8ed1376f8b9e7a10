"""What tests of components and pipelines share."""

from pathlib import Path

import tensorflow_transform as tft
from tfx import v1 as tfx
from tfx.orchestration import metadata

from picket_tfx.formats.records.shards import read_records

BEAM = ["--runner=FnApiRunner", "--sdk_container_image=unused"]


def run_steps(folder, *steps):
    """Run under LocalDagRunner, with the artifacts and the metadata in `folder`."""
    config = metadata.sqlite_metadata_connection_config(str(folder / "metadata.sqlite"))
    options = {"metadata_connection_config": config, "beam_pipeline_args": BEAM, "enable_cache": True}
    tfx.orchestration.LocalDagRunner().run(tfx.dsl.Pipeline("test", str(folder), components=list(steps), **options))


def outputs(root, step, key):
    """The folders of a step's output, oldest first. A cached run adds none."""
    folders = sorted(Path(root, step, key).iterdir(), key=lambda path: int(path.name))
    return [folder for folder in folders if any(folder.iterdir())]


def files(folder, *splits):
    return [str(path) for split in splits for path in sorted(Path(folder, f"Split-{split}").iterdir())]


def records(folder, *splits):
    return read_records(files(folder, *splits))


def recorded(root, folder):
    """The custom properties that ML Metadata holds for the artifact at `folder`."""
    with metadata.Metadata(metadata.sqlite_metadata_connection_config(str(root / "metadata.sqlite"))) as connection:
        (artifact,) = connection.store.get_artifacts_by_uri(str(folder))
    return {name: getattr(value, value.WhichOneof("value")) for name, value in artifact.custom_properties.items()}


def preprocessing_fn(inputs):
    return {"age": tft.scale_to_0_1(inputs["age"])}
