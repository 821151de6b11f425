# shellcheck shell=sh disable=SC2154 # step.sh sets $work and $root
# The steps that turn the packages in $root into a disk.

# configure PROGRAMS
# Adds Hotdesk's own files, and follows the recipe.
configure() {
    touch "$1"
    tar --extract --file "$1" --directory "$root/usr/local/bin"
    mount_system
    mkdir "$root/run/build"
    for part in builder plan system; do
        mkdir "$root/run/build/$part"
        mount --bind "$work/$part" "$root/run/build/$part"
    done
    # The recipe's commands use the host's network.
    install -m 644 /etc/resolv.conf "$root/etc/resolv.conf" || true
    env -i PATH="/usr/local/sbin:/usr/local/bin:$PATH" HOME=/root LANG=C.UTF-8 \
        DEBIAN_FRONTEND=noninteractive chroot "$root" sh /run/build/builder/disk/configure.sh
}

# Prints a number as four bytes, the lowest first.
uint32() {
    for bits in 0 8 16 24; do
        printf '%b' "\\0$(printf %o $((($1 >> bits) & 255)))"
    done
}

# write_disk BYTES FILE
# One ext4 partition from 1 MiB on. GRUB's first stage is the boot sector and its core follows.
write_disk() {
    raw=$work/disk.raw
    sectors=$(($1 / 512 - 2048))
    {
        head -c 440 "$root/usr/lib/grub/i386-pc/boot.img"
        printf 'desk\0\0'
        printf '\200\376\377\377\203\376\377\377'
        uint32 2048
        uint32 "$sectors"
        head -c 48 /dev/zero
        printf '\125\252'
        cat "$root/boot/core.img"
    } >"$raw"
    truncate --size "$1" "$raw"
    # A new file reads as zeroes, so nothing is left for the guest to initialise.
    mke2fs -q -F -t ext4 -b 4096 -m 1 -J size=64 -d "$root" \
        -E offset=1048576,nodiscard,assume_storage_prezeroed=1,root_owner=0:0 \
        "$raw" "$((sectors / 2))k"
    qemu-img convert -f raw -O qcow2 -o cluster_size=65536 "$raw" "$2"
    chmod 444 "$2"
    rm "$raw"
}

# Only this namespace may remove what belongs to the image's other users.
sweep() {
    rm -rf --one-file-system "$root"
}
