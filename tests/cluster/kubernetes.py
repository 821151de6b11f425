"""A real Kubernetes cluster on this host, with pod networking and Services, but no DNS.

It has one admin token and open kubelets, so it must be made within `private_network`. Each node has
its own processes, mounts, control groups and network, and a cable that a test can pull."""

import contextlib
import ctypes
import json
import os
import secrets
import shutil
import signal
import subprocess
import time
from pathlib import Path

from container_image import make_pause_image
from harness import PATIENCE_S, wait_until

PROGRAMS = ("etcd", "kube-apiserver", "kube-scheduler", "kube-controller-manager", "kubelet",
            "kube-proxy", "kubectl", "helm", "containerd", "runc", "nft", "mmdebstrap")
HOST = "192.0.2.1"  # the control plane, the tests, and the nodes' gateway
PAUSE = "localhost/pause:1"
POLL_S = 0.5  # kubectl in a tight loop would starve the cluster
CLONE_NEWNET = 0x40000000

CONTAINERD = f"""version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{PAUSE}"
restrict_oom_score_adj = true
disable_apparmor = true
cni = {{bin_dir = "/usr/lib/cni", conf_dir = "/var/lib/networks"}}
"""
KUBELET = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration",
    "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
    "authorization": {"mode": "AlwaysAllow"},
    "cgroupDriver": "cgroupfs", "failCgroupV1": False, "failSwapOn": False, "oomScoreAdj": 0,
    "protectKernelDefaults": True, "makeIPTablesUtilChains": False, "resolvConf": "",
    "volumePluginDir": "/var/lib/volume-plugins", "imageGCHighThresholdPercent": 100,
    "evictionHard": {"memory.available": "100Mi"},
}


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{command}: {done.stdout}{done.stderr}"
    return done.stdout


def ip(words):
    run("ip", *words.split())


@contextlib.contextmanager
def private_network():
    """Puts this thread, and all that it starts, on a network with no way out."""
    libc = ctypes.CDLL(None)
    with open("/proc/thread-self/ns/net") as outside:
        assert libc.unshare(CLONE_NEWNET) == 0
        try:
            for words in ("link set lo up", "link add lan type bridge", "link set lan up",
                          f"address add {HOST}/24 dev lan"):
                ip(words)
            run("sysctl", "net.ipv4.ip_forward=1", "net.ipv4.conf.lan.route_localnet=1",
                "net.ipv4.conf.all.rp_filter=0", "net.ipv4.conf.lan.rp_filter=0",
                "net.ipv4.tcp_syn_retries=2")
            yield
        finally:
            assert libc.setns(outside.fileno(), CLONE_NEWNET) == 0


def publish(*ports):
    """Lets the nodes reach these ports of our loopback, at HOST, as if from loopback."""
    match = f"iifname lan tcp dport {{ {', '.join(map(str, ports))} }}"
    run("nft", "-f", "-", input=f"""table ip published {{
        chain arrive {{ type nat hook prerouting priority -100; {match} dnat to 127.0.0.1; }}
        chain enter {{ type nat hook input priority 100; {match} snat to 127.0.0.1; }}
    }}""")


def own_control_groups():
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        hierarchy = Path("/sys/fs/cgroup", controllers.removeprefix("name=") or "unified")
        if hierarchy.exists():
            yield hierarchy / path[1:]


class Node:
    def __init__(self, cluster, number):
        self.cluster, self.name = cluster, f"node{number}"
        self.address, self.pods = f"192.0.2.1{number}", f"10.244.{number}.0/24"
        self.directory = cluster.directory / self.name
        self.groups = [own / f"hotdesk-{os.getpid()}-{self.name}" for own in own_control_groups()]
        self.process = self.init = None
        self.starts = 0
        for name in "lib/networks", "lib/volume", "log":
            (self.directory / name).mkdir(parents=True)
        (self.directory / "containerd.toml").write_text(CONTAINERD)
        (self.directory / "kubelet.json").write_text(json.dumps(KUBELET))
        (self.directory / "lib/networks/pods.conf").write_text(json.dumps({
            "cniVersion": "0.4.0", "name": "pods", "type": "ptp",
            "ipam": {"type": "host-local", "subnet": self.pods, "routes": [{"dst": "0.0.0.0/0"}]}}))

    def start(self, *images):
        for group in self.groups:
            group.mkdir()
            for name in "cpuset.cpus", "cpuset.mems":
                if (group / name).exists():
                    (group / name).write_text((group.parent / name).read_text())

        def join_groups():
            for group in self.groups:
                (group / "cgroup.procs").write_text("0")

        with (self.directory / "node.log").open("a") as log:
            self.process = subprocess.Popen(
                ["setpriv", "--pdeathsig=KILL", "unshare", "--net", "--mount", "--pid", "--uts",
                 "--ipc", "--cgroup", "--kill-child", "--mount-proc",
                 Path(__file__).with_name("node.sh"), self.name, self.address, *images],
                cwd=self.directory, env=self.cluster.env, stdout=log, stderr=log,
                preexec_fn=join_groups)
        children = Path(f"/proc/{self.process.pid}/task/{self.process.pid}/children")
        self.init = int(wait_until(children.read_text, f"{self.name} has a process"))
        self.starts += 1
        self.cable = f"{self.name}-{self.starts}"  # the kernel takes its time to remove the last
        ip(f"link add {self.cable} up master lan type veth peer eth0 netns {self.init}")
        ip(f"neighbour flush to {self.address}")
        ip(f"route replace {self.pods} via {self.address}")

    def kill(self):
        """A power cut, but for what the host's page cache holds."""
        if self.init:
            os.kill(self.init, signal.SIGKILL)
            self.process.wait()
            self.init = None
            for group in self.groups:
                wait_until(lambda: not subprocess.call(["find", group, "-type", "d", "-delete"]),
                           f"{group} is empty")

    @contextlib.contextmanager
    def unplugged(self):
        """Its packets vanish, and it is told nothing."""
        ip(f"link set {self.cable} nomaster")
        try:
            yield
        finally:
            ip(f"link set {self.cable} master lan")

    def processes(self):
        with contextlib.suppress(OSError):
            return list(Path(f"/proc/{self.init}/root/proc").glob("[0-9]*"))
        return []

    def volume(self):
        """Its one PersistentVolume, of the class "local"."""
        here = {"key": "kubernetes.io/hostname", "operator": "In", "values": [self.name]}
        return {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": self.name},
                "spec": {"capacity": {"storage": "1Ti"}, "accessModes": ["ReadWriteOnce"],
                         "storageClassName": "local", "local": {"path": "/var/lib/volume"},
                         "nodeAffinity": {"required": {"nodeSelectorTerms": [
                             {"matchExpressions": [here]}]}}}}


class Cluster(contextlib.ExitStack):
    def __init__(self, directory):
        super().__init__()
        self.directory = directory
        self.env = {"PATH": os.environ["PATH"], "HOME": str(directory),
                    "KUBECONFIG": str(directory / "kubeconfig")}
        self.nodes = {}

    def start(self, node_count, *images):
        """Each node gets the images in these archives."""
        self.start_control_plane()
        pause = make_pause_image(self.directory, PAUSE)
        for number in range(1, node_count + 1):
            node = Node(self, number)
            self.nodes[node.name] = node
            self.callback(shutil.rmtree, node.directory / "lib")
            self.callback(node.kill)
            node.start(pause, *images)
        self.apply({"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass",
                    "metadata": {"name": "local"}, "provisioner": "kubernetes.io/no-provisioner",
                    "volumeBindingMode": "WaitForFirstConsumer"},
                   *(node.volume() for node in self.nodes.values()))
        wait_until(lambda: len(self.get("nodes")["items"]) == node_count, "the nodes have joined",
                   3 * PATIENCE_S)

    def start_daemon(self, *command):
        with (self.directory / f"{command[0]}.log").open("w") as log:
            daemon = subprocess.Popen(["setpriv", "--pdeathsig=KILL", *command], env=self.env,
                                      cwd=self.directory, stdout=log, stderr=log)
        self.callback(daemon.wait)
        self.callback(daemon.kill)

    def start_control_plane(self):
        run("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", "key", "-out",
            "certificate", "-subj", "/CN=api", "-addext", f"subjectAltName=IP:{HOST}",
            cwd=self.directory)
        token = secrets.token_hex(16)
        (self.directory / "tokens").write_text(f"{token},admin,1,system:masters\n")
        (self.directory / "kubeconfig").write_text(json.dumps({
            "apiVersion": "v1", "kind": "Config", "current-context": "test",
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "admin"}}],
            "users": [{"name": "admin", "user": {"token": token}}],
            "clusters": [{"name": "test", "cluster": {"server": f"https://{HOST}:6443",
                                                      "certificate-authority": "certificate"}}]}))
        self.start_daemon("etcd", "--unsafe-no-fsync")
        # The watch cache needs a newer etcd than 3.4.
        self.start_daemon(
            "kube-apiserver", "--etcd-servers=http://127.0.0.1:2379", "--watch-cache=false",
            f"--advertise-address={HOST}", "--tls-cert-file=certificate",
            "--tls-private-key-file=key", "--token-auth-file=tokens", "--authorization-mode=RBAC",
            "--service-account-key-file=key", "--service-account-signing-key-file=key",
            f"--service-account-issuer=https://{HOST}", "--allow-privileged",
            "--service-cluster-ip-range=198.51.100.0/24",
            "--kubelet-preferred-address-types=InternalIP")
        wait_until(lambda: not subprocess.run(["kubectl", "get", "--raw=/readyz"], env=self.env,
                                              capture_output=True).returncode, "the API answers")
        alone = "--kubeconfig=kubeconfig", "--leader-elect=false", "--secure-port=0"
        self.start_daemon("kube-scheduler", *alone)
        self.start_daemon("kube-controller-manager", *alone, "--root-ca-file=certificate",
                          "--service-account-private-key-file=key",
                          "--flex-volume-plugin-dir=flex", "--node-monitor-grace-period=30s")

    def balance(self, port, node, node_port):
        """Leads a port of our loopback to a node's port, as a load balancer would."""
        run("nft", "-f", "-", input=f"""table ip balancer
            flush table ip balancer
            table ip balancer {{
                chain enter {{ type nat hook output priority -100;
                    ip daddr 127.0.0.1 tcp dport {port} dnat to {node.address}:{node_port}; }}
                chain leave {{ type nat hook postrouting priority 100;
                    ip saddr 127.0.0.1 oifname lan masquerade; }}
            }}""")

    def kubectl(self, *arguments, **options):
        return run("kubectl", *arguments, env=self.env, **options)

    def helm(self, *arguments):
        return run("helm", *arguments, env=self.env)

    def get(self, *arguments):
        time.sleep(POLL_S)
        return json.loads(self.kubectl("get", *arguments, "--output=json"))

    def apply(self, *objects):
        self.kubectl("apply", "--filename=-", input="\n".join(map(json.dumps, objects)))
