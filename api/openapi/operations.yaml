schemas:
  Quarantined:
    required:
      id: {type: string}
      kind: {enum: [desktop, snapshot, image]}
      identity: {type: [string, "null"], description: Null if the database does not know it.}
      identity_id: {type: string}
      name: {type: [string, "null"], description: A desktop's or an image's.}
      image: {type: [string, "null"], description: The built or imported image that it stands on.}
      bytes: {type: integer}
      has_machine: {type: boolean, description: "A desktop's QEMU is still there, and paused."}
      problem: {type: [string, "null"], description: Why it cannot be recovered.}
  Worker:
    required:
      name: {type: string}
      state: {enum: [ready, draining, lost]}
      url: {type: string, description: Where routers reach it.}
      version: {type: string}
      desktops: {type: integer}
      free_desktops: {type: integer, description: About how many more it has room for.}
      lease_until: {$ref: Time}
  Capacity:
    required:
      accel: {type: string, enum: [kvm, tcg]}
      cpus: {type: integer}
      desktops: {type: object, additionalProperties: {type: integer}, description: Counted by state.}
      memory_total_bytes: {type: integer}
      memory_available_bytes: {type: integer, description: On the host and in the service's control group.}
      memory_limit_bytes: {type: integer, description: "The `--memory-limit`, or 0."}
      memory_desktop_bytes: {type: integer, description: What desktops hold and do not share.}
      memory_base_bytes: {type: integer, description: The memory bases that they share.}
      memory_room_bytes: {type: integer, description: The most that a new machine may need and still start.}
      disk_total_bytes: {type: integer, description: Of the home's file system.}
      disk_free_bytes: {type: integer}
      disk_reserve_bytes: {type: integer, description: The `--disk-reserve`.}
      snapshots: {type: integer}
      snapshot_bytes: {type: integer}
