#!/bin/sh
# Runs inside the image, as its root. The plan is what the recipe asks for, as calls to the
# functions below; the first argument of each is the place in the recipe, for errors.
set -eu
build=/run/build

fail() {
    printf '\nhotdesk-mistake: %s\n' "$*"
    exit 1
}

as() {
    who=$1
    shift
    home=$(getent passwd "$who" | cut -d: -f6)
    setpriv --reuid="$who" --regid="$who" --init-groups \
        env --chdir="$home" HOME="$home" USER="$who" LOGNAME="$who" "$@"
}

set_locale() {
    if [ "$2" != C.UTF-8 ]; then
        localedef -i "${2%.UTF-8}" -f UTF-8 "$2" || fail "$1: there is no locale '$2'"
    fi
    echo "LANG=$2" >/etc/default/locale
    export LANG="$2"
}

set_time_zone() {
    [ -f "/usr/share/zoneinfo/$2" ] || fail "$1: there is no time zone '$2'"
    ln -sf "/usr/share/zoneinfo/$2" /etc/localtime
    echo "$2" >/etc/timezone
}

# set_keyboard PLACE LAYOUT VARIANT
set_keyboard() {
    sed -i "s/@LAYOUT@/$2/; s/@VARIANT@/$3/" /etc/X11/xorg.conf
}

# set_screen PLACE WIDTH HEIGHT
set_screen() {
    timings="$2 $(($2 + 8)) $(($2 + 16)) $(($2 + 24)) $3 $(($3 + 1)) $(($3 + 2)) $(($3 + 3))"
    megahertz=$((($2 + 24) * ($3 + 3) * 60 / 1000000 + 1))
    sed -i "s/@MODE@/$2x$3/; s/@TIMINGS@/$megahertz $timings/" /etc/X11/xorg.conf
}

# add_launcher PLACE LABEL COMMAND
# Neither tint2 nor Openbox can quote every command, so each gets a script.
add_launcher() {
    launchers=$((${launchers:-0} + 1))
    script=/etc/hotdesk/launcher-$launchers
    printf '#!/bin/sh\n%s\n' "$3" >"$script"
    chmod 755 "$script"
    sed -i 's/^panel_items = /&P/' /etc/hotdesk/tint2rc
    printf '%s\n' 'button = new' "button_text = $2" "button_lclick_command = $script" \
        'button_font = DejaVu Sans Bold 10' 'button_font_color = #ffffff 100' \
        'button_padding = 14 0 0' 'button_centered = 1' 'button_background_id = 2' \
        >>/etc/hotdesk/tint2rc
}

# add_program PLACE COMMAND WINDOW
add_program() {
    programs=$((${programs:-1000} + 1))
    printf '%s\n' "$2" >"/etc/hotdesk/start/$programs.command"
    printf '%s' "$3" >"/etc/hotdesk/start/$programs.window"
}

# add_file PLACE SOURCE PATH MODE OWNER
add_file() {
    case $3 in
        /home/user/*) maker=user ;;
        *) maker=root ;;
    esac
    { as "$maker" mkdir -p "$(dirname "$3")" &&
        install -T -m "$4" -o "$5" -g "$5" "$build/$2" "$3"; } ||
        fail "$1: cannot write '$3'"
}

# run_command PLACE USER COMMAND
run_command() {
    printf '\nhotdesk: Running the command at %s\n' "$1"
    as "$2" sh -ec "$3" </dev/null 9>&- || fail "$1: the command ended with status $?"
}

# The initial RAM disk holds only what it takes to mount the root.
make_boot_files() {
    kernel=$(find /boot -name 'vmlinuz-*' | sort -V | tail -n 1)
    release=${kernel#/boot/vmlinuz-}
    mkdir -p /run/initrd/bin /run/initrd/dev /run/initrd/modules /run/initrd/root
    cp /bin/busybox /run/initrd/bin/
    install -m 755 "$build/builder/disk/initrd.sh" /run/initrd/init
    number=10
    for module in $(modprobe -S "$release" --show-depends -a virtio_pci virtio_blk \
        crc32c_generic ext4 | awk '$1 == "insmod" && !seen[$2]++ && !/intel/ { print $2 }'); do
        number=$((number + 1))
        case $module in
            *.xz) busybox xzcat "$module" ;;
            *) cat "$module" ;;
        esac >"/run/initrd/modules/$number.ko"
    done
    (cd /run/initrd && find . | busybox cpio -o -H newc) >/boot/initrd.cpio
    sed "s|@KERNEL@|$kernel|" "$build/builder/disk/grub.cfg" >/run/grub.cfg
    grub-mkimage -O i386-pc -o /boot/core.img -c /run/grub.cfg -p '(hd0,msdos1)/boot' \
        biosdisk part_msdos ext2 linux boot
}

cp -R --no-preserve=mode "$build/system/." /
chmod 755 /usr/local/lib/hotdesk/* /usr/local/bin/poweroff
ln -s poweroff /usr/local/bin/reboot
mkdir /etc/hotdesk/start
useradd --uid 1000 --user-group --create-home --shell /bin/bash user

# shellcheck source=/dev/null
. "$build/plan/plan.sh"

# mke2fs keeps whole seconds only, and a font cache is void if its directory's time differs.
fc-cache --system-only --verbose | sed -n 's|^\(/[^:]*\): .*|\1|p' |
    xargs --delimiter '\n' touch --no-create --date=@1000000000
fc-cache --system-only --force
make_boot_files
rm -f /etc/resolv.conf
echo 'nameserver 10.0.2.3' >/etc/resolv.conf

# For packages that are installed at run time. The build's mirror may be out of a guest's reach.
# shellcheck source=/dev/null
suite=$(. /etc/os-release && echo "$VERSION_CODENAME")
rm -f /etc/apt/sources.list.d/0000sources.list
mkdir -p /etc/apt
[ -e /etc/apt/sources.list ] ||
    printf 'deb http://deb.debian.org/%s main contrib non-free non-free-firmware\n' \
        "debian $suite" "debian $suite-updates" "debian-security $suite-security" \
        >/etc/apt/sources.list
