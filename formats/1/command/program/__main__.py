"""Local commands. Each step logs its edition and what the step before it printed."""

import pulumi
from pulumi_command import local

EDITION = "first-edition"


def declare_command(name: str, edition: str, triggers: list[object] | None = None) -> None:
    def step(verb: str) -> str:
        return f'echo "{verb} $EDITION [$PULUMI_COMMAND_STDOUT]" >> out/{name}.log; echo "{verb}d $EDITION"'

    local.Command(
        name,
        create=step("create"),
        update=step("update"),
        delete=step("delete"),
        environment={"EDITION": edition},
        triggers=triggers,
    )


declare_command("updated", EDITION)
declare_command("triggered", EDITION, triggers=[{"edition": EDITION}, pulumi.StringAsset("an asset")])
declare_command("untouched", "any")
local.Command(
    "secret",
    create="cat",
    delete='echo "$PULUMI_COMMAND_STDOUT" > out/secret.log',
    stdin=pulumi.Output.secret("dummy-password"),
)
