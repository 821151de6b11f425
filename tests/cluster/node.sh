#!/usr/bin/env bash
# The first process of a node, in namespaces of its own: node.sh NAME ADDRESS [IMAGE...]
# It runs in the node's directory, which has the settings. Killing it is a power cut.
set -euo pipefail
name=$1 address=$2
shift 2

hostname "$name"
mount --bind lib /var/lib
mount --bind log /var/log
mount -t tmpfs none /run

# The node sees its own control groups as the root.
mapfile -t hierarchies < <(findmnt --raw --noheadings --types cgroup,cgroup2 -o FSTYPE,FS-OPTIONS,TARGET)
umount --recursive /sys/fs/cgroup
mount -t tmpfs none /sys/fs/cgroup
for hierarchy in "${hierarchies[@]}"; do
    read -r type options target <<<"$hierarchy"
    mount --mkdir -t "$type" -o "$options" none "$target"
done

# The kubelet would change these for the whole host, unless it finds them as it wants them.
for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
    stand_in=$(mktemp --tmpdir=/run)
    echo "${setting#*=}" >"$stand_in"
    mount --bind "$stand_in" "/proc/sys/${setting%=*}"
done
mount --make-rshared /

until ip link set eth0 up 2>/dev/null; do sleep 0.1; done
ip link set lo up
ip address add "$address/24" dev eth0
ip route add default via "${address%.*}.1"
echo 1 >/proc/sys/net/ipv4/ip_forward
echo 0 | tee /proc/sys/net/ipv4/conf/{all,eth0}/{accept_redirects,rp_filter} >/dev/null

containerd --config containerd.toml &>containerd.log &
until [[ -S /run/containerd/containerd.sock ]]; do sleep 0.1; done
for image; do
    ctr --namespace k8s.io images import "$image"
done
kube-proxy --kubeconfig "$KUBECONFIG" --proxy-mode nftables --cluster-cidr 10.244.0.0/16 \
    --conntrack-max-per-core 0 --oom-score-adj 0 &>kube-proxy.log &
kubelet --config kubelet.json --kubeconfig "$KUBECONFIG" --node-ip "$address" &>kubelet.log &
wait
