"""The Report artifact: report.html, and the summary.json that it was rendered from."""

import json
import os
from typing import override

from tfx import types
from tfx.orchestration.experimental.interactive import visualizations
from tfx.utils import io_utils

from picket_tfx.report import page
from picket_tfx.report.records import Summary
from picket_tfx.report.summary import to_json

PAGE, SUMMARY = "report.html", "summary.json"


class Report(types.Artifact):
    """A component's findings for people to read. `InteractiveContext.show` displays the page."""

    # Kubeflow wants the import path of the class as its name, with one dot, and no PROPERTIES.
    TYPE_NAME = "picket_tfx.Report"
    __module__ = "picket_tfx"


class _Viewer(visualizations.ArtifactVisualization):
    ARTIFACT_TYPE = Report

    @override
    def display(self, artifact: types.Artifact) -> None:
        from IPython.display import display

        shown = page.embed(io_utils.read_bytes_file(os.path.join(artifact.uri, PAGE)).decode())
        display({"text/html": shown}, raw=True)


visualizations.get_registry().register(_Viewer)


def write_report(output: types.Artifact, summary: Summary) -> None:
    """Fill a Report artifact, and record the verdict and the counts as its properties."""
    io_utils.write_bytes_file(os.path.join(output.uri, PAGE), page.render(summary).encode())
    io_utils.write_bytes_file(os.path.join(output.uri, SUMMARY), to_json(summary).encode())
    output.set_string_custom_property("verdict", summary["verdict"]["headline"])
    for name in ("rows", "kept", "flagged", "removed"):
        output.set_int_custom_property(name, summary[name])


def read_summary(folder: str) -> Summary:
    """The summary in the Report artifact at `folder`."""
    return json.loads(io_utils.read_bytes_file(os.path.join(folder, SUMMARY)))
