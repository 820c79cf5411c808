"""Prints the facts that the base schema is made from, read off the installed `pulumi_kubernetes`.

The schema must agree with the published SDKs, so their signatures are its source: names, types and which properties
are required. No description is read. Kubernetes kinds come out as OpenAPI definitions, and the provider's own members
in the form of a package schema.
"""

import ast
import importlib.util
import json
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]

OWN_MODULES = {"index", "helm.sh/v3", "helm.sh/v4", "kustomize/v2", "yaml/v2"}
SCALARS = {"str": "string", "int": "integer", "float": "number", "bool": "boolean"}
WRAPPERS = {"Input", "Output", "Optional"}
# The unions in the schema of a CRD, by their second member.
SCHEMA_UNIONS = {"_builtins.bool": "OrBool", "Sequence[Any]": "OrArray"}


@dataclass
class Module:
    """A folder of the SDK, and the module of the tokens in it."""

    name: str
    folder: Path

    def classes(self, file: str) -> Iterator[ast.ClassDef]:
        path = self.folder / file
        if path.exists():
            yield from (node for node in ast.parse(path.read_text()).body if isinstance(node, ast.ClassDef))

    def definition(self, name: str) -> str:
        group, version = self.name.split("/")
        prefix = "io.k8s.apimachinery.pkg.apis.meta" if group == "meta" else ".".join(reversed(group.split(".")))
        return f"{prefix}.{version}.{name}"


class Sdk:
    def __init__(self, root: Path) -> None:
        registry = re.search(r'resource_modules="""(.*?)"""', (root / "__init__.py").read_text(), re.DOTALL)
        assert registry, "the SDK registers no resources"
        self.resources: list[tuple[Module, str]] = []
        self.modules = {"": Module("index", root)}
        for entry in json.loads(registry[1]):
            package = entry["fqn"].removeprefix("pulumi_kubernetes.")
            module = self.modules[package] = Module(entry["mod"], root.joinpath(*package.split(".")))
            self.resources += [(module, name) for name in entry["classes"].values()]

    def reference(self, module: Module, annotation: str) -> Json:
        """A reference to the class that an annotation such as `_meta.v1.ObjectMetaArgs` names."""
        package, _, name = annotation.replace("outputs.", "").rpartition(".")
        target = self.modules[package.removeprefix("_")] if package else module
        name = name.removesuffix("Args")
        if target.name in OWN_MODULES:
            return {"$ref": f"#/types/kubernetes:{target.name}:{name}"}
        return {"$ref": f"#/definitions/{target.definition(name)}"}

    def type_of(self, module: Module, node: ast.expr) -> Json:
        if isinstance(node, ast.Constant):
            return self.reference(module, str(node.value))
        if not isinstance(node, ast.Subscript):
            if last_name(node) in SCALARS:
                return {"type": SCALARS[last_name(node)]}
            return {"$ref": "pulumi.json#/Any"} if module.name in OWN_MODULES else {}
        generic = last_name(node.value)
        arguments = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
        if generic in WRAPPERS:
            return self.type_of(module, arguments[0])
        if generic == "Sequence":
            return {"type": "array", "items": self.type_of(module, arguments[0])}
        if generic == "Mapping":
            return {"type": "object", "additionalProperties": self.type_of(module, arguments[1])}
        if generic == "Literal":
            return {"type": "string"} | (
                {"const": ast.literal_eval(arguments[0])} if module.name in OWN_MODULES else {}
            )
        return self.union(module, [ast.unparse(argument) for argument in arguments])

    def union(self, module: Module, members: list[str]) -> Json:
        match members:
            case ["_builtins.int", "_builtins.str"]:
                return {"x-kubernetes-int-or-string": True}
            case ["_builtins.str", "'ServiceSpecType'"]:
                return {"type": "string"}
            case ["pulumi.Asset", "pulumi.Archive"]:
                return {"$ref": "pulumi.json#/Asset"}
            case ["'JSONSchemaPropsArgs'", other]:
                return self.reference(module, "JSONSchemaProps" + SCHEMA_UNIONS.get(other, "OrStringArray"))
        raise ValueError(f"no rule for the union of {members}")

    def object_type(self, module: Module, *classes: ast.ClassDef) -> Json:
        """The properties of the first class, which alone says what is required, and any that later ones add."""
        properties: Json = {}
        required = []
        variables = environment_defaults(classes[-1])
        for cls in classes:
            for name, getter in getters(cls):
                if name in properties or getter.returns is None:
                    continue
                properties[name] = self.type_of(module, getter.returns)
                if getter.name in variables:
                    properties[name]["defaultInfo"] = {"environment": [variables[getter.name]]}
                if cls is classes[0] and "Optional[" not in ast.unparse(getter.returns):
                    required.append(name)
        return {"type": "object", "properties": properties} | ({"required": sorted(required)} if required else {})

    def types(self) -> Iterator[tuple[Module, str, Json]]:
        for module in self.modules.values():
            # Output classes lose unions, so they stand in only for types that are never an input.
            found = {cls.name: cls for cls in module.classes("outputs.py")}
            found |= {cls.name[:-4]: cls for cls in module.classes("_inputs.py") if cls.name.endswith("Args")}
            for name, cls in found.items():
                if not (name.endswith("Patch") and name.removesuffix("Patch") in found):
                    yield module, name, self.object_type(module, cls)

    def kind(self, module: Module, name: str) -> Json:
        group, version = module.name.split("/")
        kind = {"group": "" if group in ("core", "meta") else group, "version": version, "kind": name}
        return self.object_type(module, *module.classes(f"{name}.py")) | {"x-kubernetes-group-version-kind": [kind]}

    def own_resource(self, module: Module, name: str) -> Json:
        inputs, outputs = (self.object_type(module, cls) for cls in module.classes(f"{name}.py"))
        resource = outputs | {"inputProperties": inputs["properties"], "requiredInputs": inputs.get("required", [])}
        remote = "remote=True" in (module.folder / f"{name}.py").read_text()
        return resource | ({"isComponent": True} if remote else {})


def last_name(node: ast.expr) -> str:
    return ast.unparse(node).rpartition(".")[2]


def getters(cls: ast.ClassDef) -> Iterator[tuple[str, ast.FunctionDef]]:
    """Each property's name on the wire, and its getter."""
    for function in (node for node in cls.body if isinstance(node, ast.FunctionDef)):
        for decorator in function.decorator_list:
            if isinstance(decorator, ast.Call) and last_name(decorator.func) == "getter":
                yield ast.literal_eval(decorator.keywords[0].value), function
            elif last_name(decorator) == "getter":
                yield function.name, function


def environment_defaults(cls: ast.ClassDef) -> dict[str, str]:
    """The variable that each argument falls back on."""
    variables = {}
    for function in (node for node in cls.body if isinstance(node, ast.FunctionDef) and "init" in node.name):
        for node in ast.walk(function):
            match node:
                case ast.Assign([ast.Name(name)], ast.Call(ast.Attribute(_, call), [ast.Constant(str(variable))])):
                    if call.startswith("get_env"):
                        variables[name] = variable
    return variables


def facts(sdk: Sdk) -> dict[str, Json]:
    index = sdk.modules[""]
    config = sdk.object_type(index, *index.classes("provider.py"))["properties"]
    found: dict[str, Json] = {"config": config, "definitions": {}, "resources": {}, "types": {}}
    for module, name, described in sdk.types():
        if module.name in OWN_MODULES:
            found["types"][f"kubernetes:{module.name}:{name}"] = described
        else:
            found["definitions"][module.definition(name)] = described
    for module, name in sdk.resources:
        if module.name in OWN_MODULES:
            found["resources"][f"kubernetes:{module.name}:{name}"] = sdk.own_resource(module, name)
        elif not name.endswith("Patch"):
            found["definitions"][module.definition(name)] = sdk.kind(module, name)
    return found


def main() -> None:
    spec = importlib.util.find_spec("pulumi_kubernetes")
    assert spec and spec.origin, "pulumi_kubernetes is not installed"
    sections = ['"$comment":"Generated by `cargo xtask codegen` from the published Python SDK. Do not edit."']
    for section, members in facts(Sdk(Path(spec.origin).parent)).items():
        lines = (json.dumps({name: members[name]}, separators=(",", ":"), sort_keys=True) for name in sorted(members))
        sections.append(f'"{section}":{{\n' + ",\n".join(line[1:-1] for line in lines) + "\n}")
    sys.stdout.write("{\n" + ",\n".join(sections) + "\n}\n")


if __name__ == "__main__":
    main()
