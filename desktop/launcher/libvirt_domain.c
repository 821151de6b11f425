#include "desktop/launcher/libvirt_domain.h"

#include "desktop/launcher/libvirt_wrapper/wrapper.h"

char *hd_libvirt_home_tag(const char *home) {
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, home, -1);
    return g_strndup(digest, 8);
}

char *hd_libvirt_domain_name(const char *home, const char *machine_id) {
    g_autofree char *tag = hd_libvirt_home_tag(home);
    return g_strdup_printf("hotdesk-%s-%s", tag, machine_id);
}

G_GNUC_PRINTF(2, 3)
static void add(GString *xml, const char *format, ...) {
    va_list values;
    va_start(values, format);
    g_autofree char *line = g_markup_vprintf_escaped(format, values);
    va_end(values);
    g_string_append_printf(xml, "%s\n", line);
}

/* A path may hold any bytes, but a title is one line of UTF-8. */
static char *printable(const char *path) {
    char *text = g_utf8_make_valid(path, -1);
    for (char *letter = text; *letter; letter++) {
        if (g_ascii_iscntrl(*letter)) {
            *letter = '?';
        }
    }
    return text;
}

/* libvirt reports and accounts by this. What the guest sees comes from the command alone. */
static void add_computer(GString *xml, const HdHardware *hardware) {
    add(xml, "  <memory unit='MiB'>%d</memory>", hardware->memory_mib);
    add(xml, "  <vcpu>%d</vcpu>", hardware->cpus);
    add(xml, "  <os><type arch='x86_64' machine='%s'>hvm</type></os>", hardware->machine_type);
    add(xml, "  <features><acpi/></features>");
    if (hardware->devices_version < 2) { /* libvirt knows few of the names that QEMU does */
        add(xml, "  <cpu mode='custom' check='none'><model>%s</model></cpu>", hardware->cpu.model);
    }
    add(xml, "  <on_reboot>restart</on_reboot>");
}

static void add_command(GString *xml, const char *socket, const HdLaunch *launch) {
    g_auto(GStrv) command = hd_command_new(launch->machine_id, launch->hardware, launch->incoming);
    add(xml, "  <qemu:commandline>");
    add(xml, "    <qemu:arg value='%s'/>", HD_WRAPPER_MARK);
    add(xml, "    <qemu:arg value='%s'/>", socket);
    for (char **argument = command; *argument; argument++) {
        add(xml, "    <qemu:arg value='%s'/>", *argument);
    }
    add(xml, "  </qemu:commandline>");
}

char *hd_libvirt_domain_xml(const HdLibvirtDomain *domain, const HdLaunch *launch) {
    g_autofree char *name = hd_libvirt_domain_name(domain->home, launch->machine_id);
    g_autofree char *home = printable(domain->home);
    GString *xml = g_string_new(NULL);
    add(xml, "<domain type='%s' xmlns:qemu='http://libvirt.org/schemas/domain/qemu/1.0'>",
        launch->hardware->accel == HD_ACCEL_KVM ? "kvm" : "qemu");
    add(xml, "  <name>%s</name>", name);
    add(xml, "  <title>Hotdesk in %s</title>", home);
    add_computer(xml, launch->hardware);
    add(xml, "  <devices>");
    add(xml, "    <emulator>%s</emulator>", domain->wrapper);
    add(xml, "    <controller type='usb' model='none'/>");
    add(xml, "    <memballoon model='none'/>");
    add(xml, "  </devices>");
    if (domain->account) {
        add(xml, "  <seclabel type='static' model='dac' relabel='no'>");
        add(xml, "    <label>+%u:+%u</label>", domain->account->user, domain->account->group);
        add(xml, "  </seclabel>");
    }
    add_command(xml, domain->socket, launch);
    add(xml, "</domain>");
    return g_string_free(xml, FALSE);
}
