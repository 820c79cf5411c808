"""Resources of the typed provider in `../provider`."""

import pulumi

EDITION = "first-edition"


def declare_note(name: str, text: pulumi.Input[str]) -> None:
    properties = {"path": f"out/{name}.txt", "text": text}
    pulumi.CustomResource("notes:index:Note", name, properties, pulumi.ResourceOptions(version="1.0.0"))


declare_note("edited", EDITION)
declare_note("untouched", pulumi.Output.secret("dummy-password"))
