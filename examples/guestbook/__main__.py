"""A guestbook: a web front end and the Redis that it stores entries in."""

import pulumi
import pulumi_kubernetes as k8s

config = pulumi.Config()
timeout = config.get("timeout", "5m")

namespace = k8s.core.v1.Namespace("guestbook", metadata={"name": "guestbook"})


def serve(name: str, image: str, port: int, replicas: int = 1) -> k8s.core.v1.Service:
    """Runs an image, and gives it a Service of the same name."""
    labels = {"app": name}
    metadata: k8s.meta.v1.ObjectMetaArgsDict = {"name": name, "namespace": namespace.metadata.name}
    deployment = k8s.apps.v1.Deployment(
        name,
        metadata=metadata,
        spec={
            "replicas": replicas,
            "selector": {"match_labels": labels},
            "template": {
                "metadata": {"labels": labels},
                "spec": {"containers": [{"name": name, "image": image, "ports": [{"container_port": port}]}]},
            },
        },
        opts=pulumi.ResourceOptions(custom_timeouts=pulumi.CustomTimeouts(create=timeout, update=timeout)),
    )
    return k8s.core.v1.Service(
        name,
        metadata=metadata,
        spec={"selector": labels, "ports": [{"port": port}]},
        opts=pulumi.ResourceOptions(depends_on=[deployment]),
    )


serve("redis-leader", "redis:7", 6379)
frontend = serve(
    "frontend",
    config.get("image", "pulumi/guestbook-php-redis"),
    80,
    replicas=config.get_int("replicas", 1),
)

pulumi.export("address", frontend.spec.cluster_ip)
