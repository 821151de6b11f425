#include "streaming/program.h"

#include "common/file.h"
#include "programs_resources.h"

#include <sys/mman.h>

int hd_program_open(GResource *resource, const char *path, GError **error) {
    g_autofree char *name = g_path_get_basename(path);
    g_autoptr(GBytes) program = g_resource_lookup_data(resource, path, 0, error);
    if (!program) {
        return -1;
    }
    hd_autofd int fd = memfd_create(name, MFD_CLOEXEC);
    if (fd < 0) {
        hd_error_set_errno(error, "cannot unpack %s", name);
        return -1;
    }
    return hd_fd_write(fd, g_bytes_get_data(program, NULL), g_bytes_get_size(program), name, error)
               ? g_steal_fd(&fd)
               : -1;
}

int hd_rfb_open_program(GError **error) {
    return hd_program_open(hd_programs_get_resource(), "/hotdesk/programs/hotdesk-rfb", error);
}
