"""The chart, installed by the steps in docs/guides/fleet.md."""

import json
import os

from harness import HOTDESK, PATIENCE_S, ROOT, Caller, wait_until
from kubernetes import HOST, publish, run
from ledger import patiently

CHART = ROOT / "packaging/helm/hotdesk"
IMAGES = "localhost/hotdesk:1", "localhost/hotdesk:2"
WORKERS = "--selector=app.kubernetes.io/component=worker"
TIMEOUT = f"--timeout={5 * PATIENCE_S}s"
SMALL = {"requests": {"cpu": "500m", "memory": "64Mi"}}


class Installation:
    port = 7480

    def __init__(self, cluster, postgres, store):
        self.cluster, self.postgres = cluster, postgres
        key = cluster.directory / "fleet.key"
        env = {**os.environ, **store.env, "HOTDESK_DATABASE": postgres.url("postgres"),
               "HOTDESK_STORE": store.url("hotdesk"), "HOTDESK_FLEET_KEY": key}
        self.admin = Caller(self, json.loads(run(HOTDESK, "fleet", "init", env=env))["admin_token"])
        run(HOTDESK, "image", "push", "desktop", env=env)
        publish(postgres.port, store.port)
        cluster.kubectl("create", "secret", "generic", "hotdesk", f"--from-file={key}",
                        *(f"--from-literal={name}={value}" for name, value in store.env.items()))
        self.values = cluster.directory / "values.json"
        self.values.write_text(json.dumps({
            "database": env["HOTDESK_DATABASE"].replace("127.0.0.1", HOST),
            "store": env["HOTDESK_STORE"].replace("127.0.0.1", HOST),
            "kvm": {"mode": "none"},
            "router": {"service": {"type": "NodePort"}},
            "worker": {"lease": 30, "memoryLimit": "8G", "args": ["--pool", "0"],
                       "storage": {"className": "local"},
                       "resources": {"service": SMALL, "machines": SMALL}}}))

    def deploy(self, image):
        self.cluster.helm("upgrade", "--install", "hotdesk", CHART, "--values", self.values,
                          f"--set=image={image}")
        self.cluster.kubectl("rollout", "status", "deployment/hotdesk-router", TIMEOUT)
        self.enter_by(self.cluster.nodes["node1"])

    def enter_by(self, node):
        (port,) = self.cluster.get("service", "hotdesk")["spec"]["ports"]
        self.cluster.balance(self.port, node, port["nodePort"])

    def pods(self):
        """The workers', which have their names."""
        return {pod["metadata"]["name"]: pod for pod in self.cluster.get("pods", WORKERS)["items"]}

    def node_of(self, worker):
        return self.cluster.nodes[self.pods()[worker]["spec"]["nodeName"]]

    def states(self):
        return {each["name"]: each["state"] for each in patiently(self.admin.items, "/v1/workers")}

    def await_whole(self):
        """Until both workers are ready, and every pod is."""
        wait_until(lambda: list(self.states().values()) == ["ready"] * 2, "both workers are ready",
                   5 * PATIENCE_S)

        def are_ready():
            return all(condition["status"] == "True" for pod in self.cluster.get("pods")["items"]
                       for condition in pod["status"].get("conditions", [])
                       if condition["type"] == "Ready")

        wait_until(are_ready, "every pod is ready", 5 * PATIENCE_S)
