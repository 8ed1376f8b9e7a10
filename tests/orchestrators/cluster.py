"""Runs a v2 spec as a cluster would: each task's own container command, in order, but as a local process."""

import graphlib
import json
import subprocess
import sys


def execute(spec, folder, **parameters):
    """By task and key, the artifacts that the run made."""
    definitions = spec["root"]["inputDefinitions"]["parameters"]
    parameters = {
        name: each["defaultValue"] for name, each in definitions.items() if "defaultValue" in each
    } | parameters
    tasks, made = spec["root"]["dag"]["tasks"], {}
    for name in graphlib.TopologicalSorter(
        {n: task.get("dependentTasks", []) for n, task in tasks.items()}
    ).static_order():
        component = spec["components"][tasks[name]["componentRef"]["name"]]
        executor = spec["deploymentSpec"]["executors"][component["executorLabel"]]
        outputs = {
            key: {
                "artifacts": [{"name": f"{name}/{key}", "type": each["artifactType"], "uri": str(folder / name / key)}]
            }
            for key, each in component["outputDefinitions"]["artifacts"].items()
        }
        if "resolver" in executor:  # A first run has nothing to resolve.
            made[name] = {key: {"artifacts": []} for key in outputs}
            continue
        given, report = tasks[name].get("inputs", {}), folder / name / "executor_output.json"
        values = {
            key: parameters[each["componentInputParameter"]]
            if "componentInputParameter" in each
            else each["runtimeValue"]["constant"]
            for key, each in given.get("parameters", {}).items()
        }
        sources = {key: each["taskOutputArtifact"] for key, each in given.get("artifacts", {}).items()}
        artifacts = {key: made[each["producerTask"]][each["outputArtifactKey"]] for key, each in sources.items()}
        call = {
            "inputs": {"parameterValues": values, "artifacts": artifacts},
            "outputs": {"artifacts": outputs, "outputFile": str(report)},
        }
        container = executor["container"]
        for step in filter(None, [container.get("lifecycle", {}).get("preCacheCheck"), container]):
            assert step["command"][0] == "python"
            arguments = [json.dumps(call) if each == "{{$}}" else each for each in step["args"]]
            subprocess.run([sys.executable, *step["command"][1:], *arguments], check=True)
            for key, reported in json.loads(report.read_text())["artifacts"].items():
                outputs[key]["artifacts"][0]["metadata"] = reported["artifacts"][0].get("metadata", {})
        made[name] = outputs
    return made
