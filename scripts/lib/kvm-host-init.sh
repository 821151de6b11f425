#!/bin/busybox sh
# shellcheck shell=sh
# The first process of scripts/kvm-host's machine. If it fails, the kernel panics and QEMU ends.
set -e
/bin/busybox --install -s /bin
mkdir -p /proc /dev /files /disk /root
mount -t proc proc /proc
mount -t devtmpfs devtmpfs /dev
for module in /modules/*; do
    # A module for an instruction that the processor lacks refuses to load.
    insmod "$module" || true
done

mount -t 9p -o trans=virtio,ro,cache=loose,msize=512000 files /files
mount -t ext4 -o discard /dev/vda /disk
rm -rf /disk/upper /disk/work /disk/tmp
mkdir -p /disk/upper/kept /disk/work /disk/kept
mkdir -m 1777 /disk/tmp
mount -t overlay -o lowerdir=/files,upperdir=/disk/upper,workdir=/disk/work overlay /root

cd /root
mount --bind /disk/kept kept
mount --bind /disk/tmp var/tmp
mount --move /proc proc
mount --move /dev dev
mount -t sysfs sysfs sys
mount -t securityfs securityfs sys/kernel/security
mount -t cgroup2 cgroup2 sys/fs/cgroup
mount -t tmpfs -o mode=755 tmpfs run
mkdir dev/shm dev/pts run/exchange
mount -t tmpfs tmpfs dev/shm
mount -t devpts devpts dev/pts
mount -t 9p -o trans=virtio exchange run/exchange
ln -s /proc/self/fd dev/fd
ln -s fd/0 dev/stdin
ln -s fd/1 dev/stdout
ln -s fd/2 dev/stderr
ip link set lo up

# As on Debian, only a group may use KVM. As on Ubuntu, only an ancestor may trace a process.
group=$(awk -F: '$1 == "kvm" { print $3 }' etc/group)
[ "$group" ] || echo "kvm:x:${group:=4242}:" >>etc/group
chgrp "$group" dev/kvm
chmod 660 dev/kvm
echo 1 >proc/sys/kernel/yama/ptrace_scope

# A process in a chroot can make no user namespace, so the root is switched.
exec switch_root /root /bin/bash -c '
    exec </dev/null >/dev/hvc0 2>&1
    stty -opost <&1
    TERM=dumb TMPDIR=/var/tmp bash /run/exchange/job
    echo $? >/run/exchange/status
    sync
    echo o >/proc/sysrq-trigger
    while :; do :; done'
