#include "desktop/hardware/command.h"

#include "desktop/host/process.h"

#include <inttypes.h>

/* Saved states depend on every device and address here. To change one, raise HD_DEVICES_VERSION
 * and keep what the earlier lists get. There is no VGA, whose memory every capture would have to
 * read whole. A device with memory of its own must be known to desktop/tracking/device_memory.c. */
static const char *const virtio_devices[] = {
    "virtio-gpu-pci,addr=2,id=screen",
    ("virtio-blk-pci,addr=3,bootindex=1,werror=enospc,drive=" HD_DISK_NODE),
    "virtio-keyboard-pci,addr=4",
    "virtio-tablet-pci,addr=5",
    "virtio-net-pci,addr=6,netdev=network,guest_announce=off,mac=52:54:00:12:34:56,romfile=",
    "virtio-rng-pci,addr=7",
    NULL,
};

/* SATA is part of the chipset. USB 2 needs no driver from Windows XP on, which USB 3 did until
 * Windows 8. Naming the display makes input prefer these two to the chipset's PS/2 devices. */
static const char *const compatible_devices[] = {
    ("VGA,addr=1,id=screen,vgamem_mb=" G_STRINGIFY(
        HD_VIDEO_MEMORY_MIB) ",xres=1280,yres=800,romfile=/proc/self/fd/9"),
    "e1000e,addr=2,netdev=network,mac=52:54:00:12:34:56,romfile=",
    "usb-ehci,addr=3,id=usb",
    "usb-kbd,bus=usb.0,port=1,display=screen",
    "usb-tablet,bus=usb.0,port=2,display=screen",
    ("ide-hd,bus=ide.0,bootindex=1,werror=enospc,share-rw=on,drive=" HD_DISK_NODE),
    NULL,
};

static const char *const compatible_devices_2[] = {
    /* Each process draws a new id, on which the guest that is loaded into it reseeds its random
     * numbers. Our own guests have hd_guest_refresh for that. */
    "vmgenid,guid=auto",
    /* Even if empty, since QEMU cannot add a SATA drive to a running guest. */
    "ide-cd,bus=ide.1,id=disc1,bootindex=2",
    "ide-cd,bus=ide.2,id=disc2",
    "ide-cd,bus=ide.3,id=disc3",
    /* Channels to a program in the guest that need no driver. COM3 would share COM1's line. */
    "isa-serial,index=1,chardev=com2",
    "isa-serial,index=2,irq=6,chardev=com3",
    NULL,
};

G_STATIC_ASSERT(HD_PROCESS_FIRST_FD + HD_INHERIT_VIDEO_BIOS == 9);

/* A guest without a driver for the ports does not miss them. */
static const char *const common_devices[] = {
    "virtio-serial-pci,addr=8,max_ports=4",
    "virtserialport,nr=1,id=agent,chardev=agent,name=org.qemu.guest_agent.0",
    "virtserialport,nr=2,id=guest,chardev=guest,name=org.hotdesk.guest.0",
    "isa-serial,chardev=console",
    NULL,
};

const char *hd_command_socket_name(HdInherited socket) {
    static const char *const names[HD_INHERIT_COUNT] = {"qmp", "agent", "guest",
                                                        "network", [HD_INHERIT_DATA] = "data"};
    return names[socket];
}

G_GNUC_PRINTF(3, 4)
static void add(GStrvBuilder *command, const char *option, const char *format, ...) {
    va_list values;
    va_start(values, format);
    g_autofree char *value = g_strdup_vprintf(format, values);
    va_end(values);
    g_strv_builder_add_many(command, option, value, NULL);
}

static void add_devices(GStrvBuilder *command, const char *const *devices) {
    for (; *devices; devices++) {
        add(command, "-device", "%s", *devices);
    }
}

/* Without `enforce`, KVM leaves out what the host lacks, though a saved guest may be using it. */
static void add_cpu(GStrvBuilder *command, const HdHardware *hardware, const char *hints) {
    const HdCpu *cpu = &hardware->cpu;
    if (hardware->devices_version >= 2 && hardware->accel == HD_ACCEL_KVM) {
        add(command, "-cpu", "%s%s%s%s,enforce=on", cpu->model, *cpu->features ? "," : "",
            cpu->features, hints);
    } else {
        /* Emulation lacks parts of most models, and warnings of that would bury QEMU's errors. */
        add(command, "-cpu", "%s%s%s", cpu->model, cpu->is_named ? ",check=off" : "", hints);
    }
}

static void add_virtio_parts(GStrvBuilder *command, const HdHardware *hardware) {
    add_cpu(command, hardware, "");
    add(command, "-smp", "%d", hardware->cpus);
    add(command, "-rtc", "base=utc");
    add_devices(command, virtio_devices);
    /* With virtio 1.0, QEMU saves and loads 1,024 queues for each device, used or not. That takes
     * 0.6 ms for each. The screen and the input devices have no older interface. */
    for (const char *const *kind = HD_STRINGS("blk", "net", "rng", "serial", "balloon");
         hardware->devices_version >= 3 && *kind; kind++) {
        add(command, "-global", "virtio-%s-pci.disable-modern=on", *kind);
    }
}

/* The flash memory is read once, here. From then on hd_disk_attach has it written to the disk. */
static void add_uefi(GStrvBuilder *command, const HdHardware *hardware) {
    add(command, "-blockdev",
        "file,node-name=firmware,read-only=on,locking=off,filename=/proc/self/fd/%d",
        HD_PROCESS_FIRST_FD + HD_INHERIT_FIRMWARE);
    add(command, "-blockdev", "file,node-name=at-start,locking=off,filename=/proc/self/fd/%d",
        HD_PROCESS_FIRST_FD + HD_INHERIT_VARIABLES);
    add(command, "-blockdev",
        "raw,node-name=" HD_VARIABLES_NODE ",file=at-start,offset=%" PRId64 ",size=%d",
        hardware->disk_bytes, HD_UEFI_VARIABLES_BYTES);
    add(command, "-machine", "pflash0=firmware,pflash1=" HD_VARIABLES_NODE);
    if (hardware->has_secure_boot) {
        /* Only the firmware's own code, in system management mode, may then change the keys. */
        add(command, "-global", "driver=cfi.pflash01,property=secure,value=on");
    }
}

/* The other interface, CRB, and the physical presence interface each have memory of their own. */
static void add_tpm(GStrvBuilder *command, const HdHardware *hardware) {
    add(command, "-blockdev",
        "raw,node-name=" HD_TPM_NODE ",file=at-start,offset=%" PRId64 ",size=%d",
        hd_hardware_tpm_offset(hardware), HD_TPM_STATE_BYTES);
    add(command, "-chardev", "socket,id=tpm,fd=%d", HD_PROCESS_FIRST_FD + HD_INHERIT_TPM);
    add(command, "-tpmdev", "emulator,id=tpm,chardev=tpm");
    add(command, "-device", "tpm-tis,tpmdev=tpm,ppi=off");
}

/* QEMU's own "localtime" is the host's zone, and the guest's may be another. */
static void add_local_clock(GStrvBuilder *command, const HdHardware *hardware) {
    g_autoptr(GTimeZone) zone = g_time_zone_new_identifier(hardware->time_zone);
    g_autoptr(GDateTime) now = zone ? g_date_time_new_now(zone) : g_date_time_new_now_utc();
    g_autofree char *text = g_date_time_format(now, "%Y-%m-%dT%H:%M:%S");
    add(command, "-rtc", "base=%s,driftfix=slew", text);
}

static void add_compatible_parts(GStrvBuilder *command, const HdHardware *hardware) {
    /* With Hyper-V's hints Windows keeps time cheaply, and forgives a processor that stalls. */
    add_cpu(command, hardware,
            hardware->accel == HD_ACCEL_KVM ? ",hv-relaxed=on,hv-vapic=on,hv-spinlocks=0x1fff,"
                                              "hv-time=on,hv-vpindex=on,hv-synic=on,hv-stimer=on"
                                            : "");
    /* Desktop editions of Windows use two sockets at most. */
    add(command, "-smp", "%d,sockets=1,cores=%d", hardware->cpus, hardware->cpus);
    add_local_clock(command, hardware);
    /* A guest that went to sleep by itself would take no input. */
    add(command, "-global", "ICH9-LPC.disable_s3=1");
    add(command, "-global", "ICH9-LPC.disable_s4=1");
    if (hardware->firmware == HD_FIRMWARE_UEFI) {
        add_uefi(command, hardware);
    } else {
        add(command, "-bios", "/proc/self/fd/%d", HD_PROCESS_FIRST_FD + HD_INHERIT_FIRMWARE);
    }
    add_devices(command, compatible_devices);
}

static void add_socket(GStrvBuilder *command, HdInherited socket) {
    add(command, "-chardev", "socket,id=%s,fd=%d,server=on,wait=off",
        hd_command_socket_name(socket), HD_PROCESS_FIRST_FD + (int)socket);
}

static void add_list_2(GStrvBuilder *command, const HdHardware *hardware) {
    add_socket(command, HD_INHERIT_DATA);
    add(command, "-device", "virtserialport,nr=3,id=data,chardev=data,name=org.hotdesk.data.0");
    if (hardware->profile == HD_PROFILE_COMPATIBLE) {
        /* These descriptors tell Windows to suspend an idle keyboard, which then drops keys. */
        add(command, "-global", "usb-kbd.msos-desc=off");
        add(command, "-global", "usb-tablet.msos-desc=off");
        add(command, "-chardev", "null,id=com2");
        add(command, "-chardev", "null,id=com3");
        add_devices(command, compatible_devices_2);
    } else {
        /* Only for the guest to report its free pages: see desktop/tracking/preload/main.c. */
        add(command, "-device", "virtio-balloon-pci,addr=9,free-page-reporting=on");
    }
    if (hardware->has_tpm) {
        add_tpm(command, hardware);
    }
}

static void add_computer(GStrvBuilder *command, const HdHardware *hardware) {
    add(command, "-machine",
        "%s,memory-backend=" HD_MAIN_MEMORY_BLOCK ",suppress-vmdesc=on,usb=off,vmport=off,smm=%s,"
        "dump-guest-core=off,mem-merge=off",
        hardware->machine_type, hardware->has_secure_boot ? "on" : "off");
    add(command, "-accel", "%s", hardware->accel == HD_ACCEL_KVM ? "kvm" : "tcg,tb-size=256");
    add(command, "-m", "%d", hardware->memory_mib);
    add(command, "-object",
        "memory-backend-file,id=" HD_MAIN_MEMORY_BLOCK
        ",size=%dM,share=off,mem-path=/proc/self/fd/%d",
        hardware->memory_mib, HD_PROCESS_FIRST_FD + HD_INHERIT_MEMORY);
}

static void add_backends(GStrvBuilder *command, const HdHardware *hardware) {
    for (HdInherited socket = HD_INHERIT_MONITOR; socket <= HD_INHERIT_GUEST; socket++) {
        add_socket(command, socket);
    }
    add(command, "-mon", "chardev=qmp,mode=control");
    add(command, "-chardev", "ringbuf,id=console,size=16384");
    add(command, "-netdev", "stream,id=network,server=on,addr.type=fd,addr.str=%d",
        HD_PROCESS_FIRST_FD + HD_INHERIT_NETWORK);
    add(command, "-blockdev", "null-co,node-name=empty,read-zeroes=on,size=%" PRId64,
        hardware->disk_bytes);
    g_autofree char *limit = g_strdup_printf(",size=%" PRId64, hardware->disk_bytes);
    add(command, "-blockdev", "raw,node-name=" HD_DISK_NODE ",file=empty,discard=unmap%s",
        hardware->firmware == HD_FIRMWARE_UEFI ? limit : "");
    add(command, "-display", "dbus,p2p=on");
}

static json_t *view_of(const char *top, const char *name, int64_t offset, int size) {
    return json_pack("{s:s, s:s, s:s, s:I, s:i}", "driver", "raw", "node-name", name, "file", top,
                     "offset", (json_int_t)offset, "size", size);
}

json_t *hd_command_disk_views(const HdHardware *hardware, const char *top) {
    json_t *disk = json_pack("{s:s, s:s, s:s, s:s}", "driver", "raw", "node-name", HD_DISK_NODE,
                             "discard", "unmap", "file", top);
    json_t *views = json_pack("[o]", disk);
    if (hardware->firmware == HD_FIRMWARE_UEFI) {
        json_object_set_new(disk, "size", json_integer(hardware->disk_bytes));
        json_array_append_new(
            views, view_of(top, HD_VARIABLES_NODE, hardware->disk_bytes, HD_UEFI_VARIABLES_BYTES));
    }
    if (hardware->has_tpm) {
        json_array_append_new(
            views, view_of(top, HD_TPM_NODE, hd_hardware_tpm_offset(hardware), HD_TPM_STATE_BYTES));
    }
    return views;
}

GStrv hd_command_new(const char *machine_id, const HdHardware *hardware, bool incoming) {
    g_autoptr(GStrvBuilder) command = g_strv_builder_new();
    g_strv_builder_add_many(command, HD_QEMU_PROGRAM, "-name", machine_id, "-S", "-nodefaults",
                            "-no-user-config", NULL);
    add(command, "-sandbox", HD_QEMU_SANDBOX);
    /* QEMU stays after the guest powers off, so that a restarted service learns what happened. */
    add(command, "-action", "shutdown=pause");
    add_computer(command, hardware);
    add_backends(command, hardware);
    if (hardware->profile == HD_PROFILE_COMPATIBLE) {
        add_compatible_parts(command, hardware);
    } else {
        add_virtio_parts(command, hardware);
    }
    add_devices(command, common_devices);
    if (hardware->devices_version >= 2) {
        add_list_2(command, hardware);
    }
    if (incoming) {
        add(command, "-incoming", "defer");
    }
    return g_strv_builder_end(command);
}
