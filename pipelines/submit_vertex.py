"""Submits a compiled spec to Vertex AI Pipelines."""

import argparse

from google.cloud import aiplatform

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("spec", help="from picket compile")
    parser.add_argument("--project", required=True)
    parser.add_argument("--region", required=True)
    parser.add_argument("--service-account")
    parser.add_argument("--set", metavar="NAME=VALUE", action="append", default=[], help="a runtime parameter")
    arguments = parser.parse_args()
    job = aiplatform.PipelineJob(
        "picket",
        arguments.spec,
        parameter_values=dict(each.split("=", 1) for each in arguments.set),
        project=arguments.project,
        location=arguments.region,
    )
    job.submit(service_account=arguments.service_account)
