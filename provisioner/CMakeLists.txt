hotdesk_library(provisioner USES hd_audit hd_images hd_snapshots)
