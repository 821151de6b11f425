// What the service sends to the admin, as far as these views read it.

declare namespace Admin {
  interface Identity {
    id: string;
    kind: string;
    name: string;
    created_at: string;
    frozen_at?: string | null;
    is_admin?: boolean;
  }

  interface Key {
    access_key_id: string;
    permissions: string[];
    created_at: string;
    created_by: string | null;
    expires_at: string | null;
    revoked_at: string | null;
    is_session: boolean;
  }

  interface NewKey extends Key {
    name: string;
    token: string;
    secret_access_key: string;
  }

  interface Secret {
    name: string;
    kind: "value" | "totp";
    window: string | null;
    window_class: string | null;
    updated_at: string;
  }

  type Amount = "desktops" | "snapshots" | "snapshot_bytes" | "disk_bytes" | "memory_bytes";
  type Quota = Record<Amount, number> & { used: Record<Amount, number> };

  interface Limits {
    running_time: number | null;
    running_time_used: number;
    period: string;
    renews_at: string | null;
    actions_per_minute: number | null;
    action_burst: number | null;
    frozen_at: string | null;
    frozen_reason: string | null;
  }

  interface Rules {
    allow: string[];
    services: Record<string, string>;
    desktops_with_own_rules?: string[];
  }

  interface Link {
    id: string;
    desktop: string;
    scope: string | null;
    port: number | null;
    holder: string | null;
    signed_by: Actor;
    created_at: string | null;
    expires_at: string;
    connections: number;
  }

  interface ImageVersion {
    name: string;
    version: string;
  }

  interface Image extends ImageVersion {
    kind: "built" | "imported" | "committed";
    identity: string | null;
    memory_mib: number;
    cpus: number;
    disk_bytes: number;
    created_at: string;
    pool: { size: number; ready: number };
    grants?: string[];
  }

  interface Hold {
    id: string;
    identity: string;
    desktop: string | null;
    reason: string | null;
    placed_at: string;
  }

  interface Erasure {
    identity: string | null;
    desktops: { id: string; identity: string; name: string | null; deleted: boolean }[];
    snapshots: string[];
    images: string[];
    recordings: string[];
    quarantined: string[];
    holds: Hold[];
  }

  interface Capacity {
    accel: string;
    cpus: number;
    desktops: Record<Status["state"], number>;
    memory_total_bytes: number;
    memory_available_bytes: number;
    memory_limit_bytes: number;
    memory_desktop_bytes: number;
    memory_base_bytes: number;
    memory_room_bytes: number;
    disk_total_bytes: number;
    disk_free_bytes: number;
    disk_reserve_bytes: number;
    snapshots: number;
    snapshot_bytes: number;
  }

  interface Worker {
    name: string;
    state: "ready" | "draining" | "lost";
    version: string;
    desktops: number;
    free_desktops: number;
  }

  /** An identity or a desktop, with its path in the API. */
  type Subject = { path: string; name: string };
}
