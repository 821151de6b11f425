#include "api/route.h"

extern const HdRoute hd_identity_routes[];
extern const HdRoute hd_secret_routes[];
extern const HdRoute hd_desktop_routes[];
extern const HdRoute hd_image_routes[];
extern const HdRoute hd_action_routes[];
extern const HdRoute hd_guest_routes[];
extern const HdRoute hd_url_routes[];
extern const HdRoute hd_snapshot_routes[];
extern const HdRoute hd_recording_routes[];
extern const HdRoute hd_audit_routes[];
extern const HdRoute hd_erasure_routes[];
extern const HdRoute hd_mcp_routes[];
extern const HdRoute hd_network_routes[];
extern const HdRoute hd_limits_routes[];
extern const HdRoute hd_metrics_routes[];
extern const HdRoute hd_backup_routes[];
extern const HdRoute hd_quarantine_routes[];

/* clang-format off */
const HdRoute *const hd_route_lists[] = {
    hd_identity_routes,
    hd_secret_routes,
    hd_desktop_routes,
    hd_image_routes,
    hd_action_routes,
    hd_guest_routes,
    hd_url_routes,
    hd_snapshot_routes,
    hd_recording_routes,
    hd_audit_routes,
    hd_erasure_routes,
    hd_mcp_routes,
    hd_network_routes,
    hd_limits_routes,
    hd_metrics_routes,
    hd_backup_routes,
    hd_quarantine_routes,
    NULL,
};
/* clang-format on */
