"""Beam's arguments, with this package sent to workers on other machines. TFX sends only itself."""

import base64
import hashlib
import importlib.metadata
import io
import os
import zipfile
from collections.abc import Sequence
from pathlib import Path

from apache_beam.options.pipeline_options import PipelineOptions, StandardOptions, WorkerOptions
from tfx.dsl.io import fileio
from tfx.utils import io_utils

_IN_PROCESS = ("fnapi", "direct", "bundlebaseddirect", "switchingdirect", "prism")
_PACKAGE = Path(__file__).parents[1]


def beam_arguments(given: Sequence[str], root: str) -> list[str]:
    """`given`, with a runner in this process if they name none, and else with a wheel that is put under `root`."""
    options = PipelineOptions(list(given))
    runner = options.view_as(StandardOptions).runner
    # Beam's default runner first tries to download Prism.
    arguments = list(given) if runner else ["--runner=FnApiRunner", *given]
    if runner and runner.lower().removesuffix("runner") not in _IN_PROCESS:
        return [*arguments, f"--extra_package={_write_wheel(root)}"]
    # An image's name stops TFX from building a source package of itself for every step.
    return (
        arguments
        if options.view_as(WorkerOptions).sdk_container_image
        else [*arguments, "--sdk_container_image=unused"]
    )


def _write_wheel(root: str) -> str:
    """A wheel of the installed package, whose path follows its content so that cached steps stay cached."""
    version = importlib.metadata.version("picket-tfx")
    needs = [need for need in importlib.metadata.requires("picket-tfx") or [] if "extra ==" not in need]
    needs.append(f"tfx=={importlib.metadata.version('tfx')}")
    sources = sorted(path for path in _PACKAGE.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    files = {path.relative_to(_PACKAGE.parent).as_posix(): path.read_bytes() for path in sources}
    about = f"picket_tfx-{version}.dist-info"
    metadata = ["Metadata-Version: 2.1", "Name: picket-tfx", f"Version: {version}"]
    files[f"{about}/METADATA"] = "\n".join([*metadata, *(f"Requires-Dist: {need}" for need in needs), ""]).encode()
    files[f"{about}/WHEEL"] = b"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    record = [f"{name},sha256={_digest(content)},{len(content)}" for name, content in files.items()]
    files[f"{about}/RECORD"] = "\n".join([*record, f"{about}/RECORD,,", ""]).encode()
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as wheel:
        for name, content in files.items():
            wheel.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    path = os.path.join(root, "_wheels", _digest(buffer.getvalue())[:16], f"picket_tfx-{version}-py3-none-any.whl")
    if not fileio.exists(path):
        io_utils.write_bytes_file(f"{path}.{os.getpid()}", buffer.getvalue())
        fileio.rename(f"{path}.{os.getpid()}", path, overwrite=True)
    return path


def _digest(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
