"""Rendered files, with values that YAML can spell in more than one way."""

import pulumi_kubernetes as k8s

EDITION = "first-edition"
LABELS = {"edition": EDITION}

k8s.core.v1.ConfigMap(
    "autonamed",
    metadata={"namespace": "shop", "labels": LABELS},
    data={
        "boolean": "yes",
        "empty": "",
        "lines": "one\n  two\n",
        "long": "a sentence that is long enough to be folded, " * 3 + "and then ends",
        "number": "0123",
        "unicode": "smörgås",
    },
)
k8s.core.v1.Secret("login", metadata={"name": "login", "labels": LABELS}, string_data={"password": "dummy-password"})
k8s.rbac.v1.ClusterRole(
    "reader",
    metadata={"name": "reader", "labels": LABELS},
    rules=[{"api_groups": [""], "resources": ["*"], "verbs": ["get", "list"]}],
)
k8s.apiextensions.v1.CustomResourceDefinition(
    "crd",
    metadata={"name": "widgets.rendered.formats.test", "labels": LABELS},
    spec={
        "group": "rendered.formats.test",
        "scope": "Namespaced",
        "names": {"kind": "Widget", "plural": "widgets"},
        "versions": [{"name": "v1", "served": True, "storage": True}],
    },
)
k8s.core.v1.ServiceAccount("untouched", metadata={"name": "untouched"})
