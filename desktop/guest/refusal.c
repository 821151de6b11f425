#include "desktop/guest/refusal.h"

#include "desktop/guest/guest.h"
#include "desktop/machine/private.h"

bool hd_guest_forgive(const HdMachine *machine, GError *taken, GError **error) {
    bool is_forgiven = machine->hardware.profile == HD_PROFILE_COMPATIBLE &&
                       hd_error_is(taken, HD_ERROR_GUEST_REFUSED);
    g_propagate_error(is_forgiven ? NULL : error, taken);
    return is_forgiven;
}

HD_WAITS bool hd_guest_can_act(HdMachine *machine) {
    if (!hd_guest_is_present(machine) || machine->hardware.profile == HD_PROFILE_VIRTIO) {
        return hd_guest_is_present(machine);
    }
    g_autoptr(json_t) reply = hd_guest_ask(machine, json_pack("{s:s}", "op", "sync"), NULL);
    return reply != NULL;
}
