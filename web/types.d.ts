// What the service sends, as far as the pages read it.

type Point = [number, number];
type Size = { width: number; height: number };
type Problem = { code: string; message: string };
type Page<Item> = { items: Item[]; next: string | null };

type Actor = { kind: string; name: string; holder?: string | null };
type Control = { holder: string; private: boolean };

/** Who is signed in. */
interface Me {
  kind: string;
  role: string;
  name: string;
  key_id: string;
  permissions: string[];
  /** Null unless some permissions reach only some identities. */
  grants: { identities: string; permissions: string[] }[] | null;
  is_session: boolean;
  expires_at: string | null;
}

interface Help {
  id: string;
  message: string;
  status: "open" | "answered" | "handed_back" | "timed_out" | "cancelled";
  asked_at: string;
  by: string | null;
}

/** What a socket's `hello` and a desktop's description have in common. */
interface Status {
  identity: string;
  name: string;
  state: "starting" | "running" | "suspended" | "stopped" | "failed";
  cause: string | null;
  reason: string | null;
  screen: Size;
  control: Control | null;
  help: Help[];
}

interface Desktop extends Status {
  id: string;
  image: string;
  keyboard: string;
  memory_mib: number;
  cpus: number;
  snapshot: string | null;
  last_snapshot: string | null;
  /** These two are only in a fleet. */
  worker?: string;
  lost?: { worker: string; snapshot: string | null; since: string | null; at: string } | null;
}

interface Snapshot {
  id: string;
  parent: string | null;
  identity: string;
  desktop: string | null;
  label: string | null;
  bytes: number;
  created_at: string;
}

interface Action {
  action: string;
  coordinate?: Point;
  start_coordinate?: Point;
  path?: Point[];
  text?: string;
  title?: string;
  message?: string;
  name?: string;
  role?: string;
  label?: string;
  element?: { name?: string; label?: string };
  target?: string;
  button?: string;
  repeat?: number;
  duration?: number;
  scroll_direction?: string;
}

interface AuditEntry {
  seq: number;
  time: string;
  event: string;
  outcome: string;
  code: string | null;
  actor: { kind: string; name?: string; holder?: string | null };
  identity: string | null;
  desktop: string | null;
  desktop_identity: string | null;
  desktop_name: string | null;
  details: Record<string, unknown> | null;
  erased: boolean;
}

interface Recording {
  id: string;
  desktop: string;
  identity: string;
  name: string;
  started_at: string;
  ended_at: string | null;
  steps: number;
  next_step: number;
  lost_steps: number;
  bytes: number;
}

/** Something that happened on a desktop: a step of a recording, or a live event in that form. */
interface Happening {
  kind: string;
  time: string;
  actor?: Actor | null;
  action?: Action | null;
  error?: Problem | null;
  details?: {
    holder?: string | null;
    private?: boolean;
    state?: string;
    reason?: string | null;
    snapshot?: string | null;
    help?: Help;
    steps?: number;
  } | null;
}

/** One of the kind "damaged" stands for `details.steps` unreadable ones, and its `time` is null. */
interface Step extends Happening {
  index: number;
  screen: Size;
  pictures: boolean;
}

type Frame = { x: number; y: number; screen: Size };

type SocketEvent =
  | ({ event: "hello"; time: string; scope: string; holder: string | null; display: boolean } & Status)
  | { event: "frame"; frame: Frame; picture: Blob }
  | { event: "state"; state: Status["state"]; cause: string | null; reason: string | null }
  | { event: "resized"; screen: Size }
  | { event: "display"; on: boolean }
  | { event: "restored"; snapshot: string | null }
  | { event: "control"; control: Control | null }
  | { event: "help"; help: Help }
  | { event: "action"; number: number; time: string; actor: Actor; action: Action }
  | { event: "action_result"; number: number; error?: Problem }
  | { event: "error"; error: Problem };

type RawEvent = { key: number; down: boolean } | { pointer: Point; buttons: number };

type Child = Node | string | null | undefined | false;
