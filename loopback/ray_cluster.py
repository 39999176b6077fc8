"""A Ray cluster of several nodes. Ray looks for outside addresses of its own accord, so it starts
only in a network namespace that has nothing but loopback."""

import contextlib
import os
import socket
import tempfile
from collections.abc import Iterator, Sequence
from typing import Any

QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # which makes 127.0.0.1 the address of each node
    "DAFT_ANALYTICS_ENABLED": "0",
    "DO_NOT_TRACK": "1",
    "SCARF_NO_ANALYTICS": "true",
}

# Some kernels add these tunnels, which are down.
IN_ANY_NAMESPACE = {"lo", "sit0", "tunl0", "ip6tnl0"}

# A dead or frozen node is noticed within seconds.
IMPATIENT = {
    "health_check_initial_delay_ms": 1000,
    "health_check_period_ms": 500,
    "health_check_timeout_ms": 2000,
    "health_check_failure_threshold": 3,
}


def isolated(command: Sequence[object]) -> list[str]:
    """The command in such a namespace. Whatever it starts ends with it."""
    namespaces = ["--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
    as_root = ["--map-root-user"] if os.geteuid() else []
    settings = [f"{name}={value}" for name, value in QUIET.items()]
    script = 'PATH=$PATH:/usr/sbin:/sbin ip link set lo up && "$@"; exit $?'
    shell = ["env", *settings, "sh", "-c", script, "sh", *map(str, command)]
    return ["unshare", *as_root, *namespaces, *shell]


def add_node(cluster: Any, cpus: int = 1, **options: Any) -> Any:
    return cluster.add_node(num_cpus=cpus, object_store_memory=600 << 20, memory=2 << 30, **options)


@contextlib.contextmanager
def ray_cluster(workers: int, **head_options: Any) -> Iterator[Any]:
    """Connects to a head without cores, and workers of one core each."""
    interfaces = {name for _, name in socket.if_nameindex()}
    if not interfaces <= IN_ANY_NAMESPACE or not QUIET.items() <= os.environ.items():
        raise RuntimeError("Ray may start only in a command that isolated() has wrapped")
    import ray
    from ray.cluster_utils import Cluster

    with tempfile.TemporaryDirectory(prefix="ray") as folder:
        os.environ["RAY_TMPDIR"] = folder
        cluster = Cluster()
        try:
            add_node(cluster, 0, include_dashboard=False, **head_options)
            for _ in range(workers):
                add_node(cluster)
            ray.init(address=cluster.address, log_to_driver=False)
            yield cluster
        finally:
            ray.shutdown()
            cluster.shutdown()
