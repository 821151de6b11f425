#include "service/routes.h"

#include "api/route.h"

extern const HdRoute hd_desktop_routes[];
extern const HdRoute hd_action_routes[];
extern const HdRoute hd_guest_routes[];
extern const HdRoute hd_process_routes[];
extern const HdRoute hd_folder_routes[];
extern const HdRoute hd_url_routes[];
extern const HdRoute hd_socket_routes[];
extern const HdRoute hd_snapshot_routes[];
extern const HdRoute hd_image_routes[];
extern const HdRoute hd_identity_routes[];
extern const HdRoute hd_sign_on_routes[];
extern const HdRoute hd_limits_routes[];
extern const HdRoute hd_network_routes[];
extern const HdRoute hd_secret_routes[];
extern const HdRoute hd_recording_routes[];
extern const HdRoute hd_job_routes[];
extern const HdRoute hd_run_routes[];
extern const HdRoute hd_run_row_routes[];
extern const HdRoute hd_audit_routes[];
extern const HdRoute hd_erasure_routes[];
extern const HdRoute hd_metrics_routes[];
extern const HdRoute hd_backup_routes[];
extern const HdRoute hd_quarantine_routes[];
extern const HdRoute hd_worker_routes[];
extern const HdRoute hd_event_routes[];
extern const HdRoute hd_mcp_routes[];
extern const HdRoute hd_open_routes[];

const HdRouteList *hd_service_routes(void) {
    static const HdRouteList lists[] = {
        {"desktops", hd_desktop_routes},
        {"actions", hd_action_routes},
        {"guest", hd_guest_routes},
        {"guest", hd_process_routes},
        {"guest", hd_folder_routes},
        {"urls", hd_url_routes},
        {"urls", hd_socket_routes},
        {"snapshots", hd_snapshot_routes},
        {"images", hd_image_routes},
        {"identities", hd_identity_routes},
        {"identities", hd_sign_on_routes},
        {"limits", hd_limits_routes},
        {"network", hd_network_routes},
        {"secrets", hd_secret_routes},
        {"recordings", hd_recording_routes},
        {"jobs", hd_job_routes},
        {"jobs", hd_run_routes},
        {"jobs", hd_run_row_routes},
        {"audit", hd_audit_routes},
        {"erasure", hd_erasure_routes},
        {"operations", hd_metrics_routes},
        {"operations", hd_backup_routes},
        {"operations", hd_quarantine_routes},
        {"operations", hd_worker_routes},
        {"service", hd_event_routes},
        {"service", hd_mcp_routes},
        {"service", hd_open_routes},
        {NULL},
    };
    return lists;
}
