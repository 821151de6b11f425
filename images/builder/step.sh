#!/bin/sh
# Runs one step of a build: step.sh NAME ARGUMENT...
# It starts in the build area, as root of mount and process namespaces of its own, so no mount or
# process outlives it. Output that starts with "hotdesk: " is shown as progress.
set -eu
umask 022
export PATH=/usr/sbin:/usr/bin:/sbin:/bin LC_ALL=C.UTF-8 DEBIAN_FRONTEND=noninteractive

# The tools get a path with no odd characters, and no private directory above it.
mount --bind . /mnt
cd /mnt
work=/mnt/work
root=$work/root
export TMPDIR=$work

mount_system() {
    mount -t proc proc "$root/proc"
    mount -t tmpfs tmpfs "$root/run"
    mount -t tmpfs -o mode=755 tmpfs "$root/dev"
    for device in null zero full random urandom tty; do
        touch "$root/dev/$device"
        mount --bind "/dev/$device" "$root/dev/$device"
    done
    mkdir -m 1777 "$root/dev/shm"
    mkdir "$root/dev/pts"
    mount -t devpts -o newinstance,ptmxmode=666 devpts "$root/dev/pts"
    ln -s pts/ptmx "$root/dev/ptmx"
    ln -s /proc/self/fd "$root/dev/fd"
    ln -s fd/0 "$root/dev/stdin"
    ln -s fd/1 "$root/dev/stdout"
    ln -s fd/2 "$root/dev/stderr"
}

# shellcheck source=images/builder/packages/steps.sh
. "$work/builder/packages/steps.sh"
# shellcheck source=images/builder/guest/steps.sh
. "$work/builder/guest/steps.sh"
# shellcheck source=images/builder/disk/steps.sh
. "$work/builder/disk/steps.sh"

"$@"
