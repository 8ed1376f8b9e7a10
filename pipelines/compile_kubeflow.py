"""Writes the spec for Kubeflow and Vertex AI: python pipelines/compile_kubeflow.py IMAGE SPEC.json"""

import sys

from definition import pipeline

from picket_tfx.pipeline.kubeflow import Resources, write_spec

if __name__ == "__main__":
    image, path = sys.argv[1:]
    write_spec(pipeline(), image, path, Resources(cpus=4, memory=16))
