"""`picket compile`."""

import argparse
import re

from picket_tfx.cli import options, terminal


def add_parser(subparsers: options.Subparsers) -> None:
    parser = subparsers.add_parser(
        "compile",
        help="write the pipeline as a spec for Kubeflow and Vertex AI",
        description="Write the pipeline of picket run as a v2 spec. Each run may set the table and the configs.",
    )
    options.add_request(parser, "SPEC.json", "the file to write")
    options.add_pipeline(parser)
    add = parser.add_argument_group("cluster").add_argument
    add("--image", required=True, help="a container image that holds this package; see pipelines/Dockerfile")
    add("--root", metavar="DIR", help="where the artifacts go, such as gs://bucket/picket (default: beside the spec)")
    add("--name", type=_name, default="picket", help="the pipeline's name (default: picket)")
    add("--cpus", metavar="N", type=float, help="for each of Picket's training steps (default: 4)")
    add("--memory", metavar="GB", type=float, help="for each of them (default: 16)")
    add("--accelerator", metavar="TYPE", help="for each of them, such as NVIDIA_L4 or nvidia.com/gpu")
    add("--accelerators", metavar="N", type=int, help="how many (default: 1)")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    options.require_tfx("compile")
    from picket_tfx.workflows.compile import compile_spec

    names = ("image", "root", "name", "cpus", "memory", "accelerator", "accelerators")
    compile_spec(options.pipeline_request(arguments), **{name: getattr(arguments, name) for name in names})
    terminal.show(f"Written to {arguments.output}")
    return 0


def _name(text: str) -> str:
    if not re.fullmatch(r"[a-z0-9][a-z0-9-]{0,62}", text):
        raise argparse.ArgumentTypeError(f"expected up to 63 lower-case letters, digits and hyphens, got {text!r}")
    return text
