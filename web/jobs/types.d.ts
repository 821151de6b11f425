// What the service sends of jobs, as far as their views read it.

declare namespace Jobs {
  interface Job {
    id: string;
    identity: string;
    name: string;
    flow: string;
    has_rows: boolean;
    desktops: string[];
    schedule: string | null;
    time_zone: string;
    paused: boolean;
    next_start_at: string | null;
    /** Not in a list. */
    files?: Record<string, string>;
  }

  type RowState = "pending" | "running" | "done" | "failed" | "held" | "skipped" | "rejected";
  type RunState =
    | "waiting"
    | "queued"
    | "running"
    | "done"
    | "needs_attention"
    | "failed"
    | "cancelled"
    | "skipped";

  interface Run {
    id: string;
    identity: string;
    job: string;
    state: RunState;
    cause: string | null;
    error: Problem | null;
    trigger: "request" | "schedule";
    file_name: string | null;
    cancelling: boolean;
    counts: Record<RowState, number>;
    interruptions: number;
    created_at: string;
    started_at: string | null;
    ended_at: string | null;
    /** Neither is in a list. */
    read?: Record<string, string>;
    log?: string[];
  }

  interface Row {
    number: number;
    line: number;
    key: string;
    state: RowState;
    reason: string | null;
    values: Record<string, string>;
    lines: Record<string, string>[] | null;
    read: Record<string, string | string[]> | null;
    changed_at: string | null;
    desktop: string | null;
    has_picture: boolean;
    recording: { id: string; first_step: number; last_step: number | null } | null;
    superseded: boolean;
  }

  interface File {
    id: string;
    name: string;
    bytes: number;
  }
}
