"""Deploys a platform App from a script, through the Automation API.

Usage: TOKEN=... python deploy.py up|destroy
"""

import os
import sys

import pulumi
from pulumi import automation


class App(pulumi.ComponentResource):
    """What `pulumi package gen-sdk` would write, cut down to what this script uses."""

    application: pulumi.Output[str]

    def __init__(self, name: str, namespace: str, spec: pulumi.Inputs) -> None:
        inputs = {"namespace": namespace, "spec": spec, "application": None}
        super().__init__("platform:index:App", name, inputs, remote=True)


def program() -> None:
    token = pulumi.Output.secret(os.environ["TOKEN"])
    source = {"repoURL": "https://git.example/blog.git", "helm": {"parameters": [{"name": "token", "value": token}]}}
    spec = {"project": "default", "destination": {"name": "in-cluster", "namespace": "blog"}, "source": source}
    pulumi.export("application", App("blog", "blog", spec).application)


def main() -> None:
    if sys.argv[1:] not in (["up"], ["destroy"]):
        sys.exit(__doc__)
    stack = automation.create_or_select_stack("dev", project_name="blog", program=program)
    if sys.argv[1] == "destroy":
        stack.destroy(on_output=print)
    else:
        print("Deployed", stack.up(on_output=print).outputs["application"].value)


if __name__ == "__main__":
    main()
