schemas:
  Desktop:
    required: &fields
      id: {type: string}
      identity: {type: string}
      name: {$ref: Name}
      state: {type: string, enum: [starting, running, suspended, stopped, failed]}
      cause: {type: [string, "null"], description: "Why it is in that state, as a stable word."}
      reason: {type: [string, "null"], description: "The same, as a sentence for people."}
      image: {type: string}
      image_version: {type: string}
      accel: {type: string, enum: [kvm, tcg]}
      screen: {$ref: Size}
      keyboard: {type: string}
      memory_mib: {type: integer}
      cpus: {type: integer}
      snapshot: {type: [string, "null"], description: The parent of its next snapshot.}
      last_snapshot:
        type: [string, "null"]
        description: The snapshot that it last took, or was restored or forked from. It may be deleted.
      forked_from: {type: [string, "null"], description: The snapshot that it was made from.}
      created_at: {$ref: Time}
      restored_at:
        type: [string, "null"]
        format: date-time
        description: When a restore or a reset last took it back, which undoes the work since.
      $settings: true
      capabilities:
        type: array
        items: {type: string}
        description: >-
          What its guest can do now, of `exec`, `files`, `clipboard`, `windows`, `unicode`, `elements`
          and `ports`; later releases add names. A suspended desktop has those that it was saved
          with, and one that is starting, stopped or failed has none.
      os:
        type: [string, "null"]
        description: >-
          Its guest's system, `linux` or `windows`. Null for an imported guest while no program in
          it says which.
    optional: &session
      control: {$ref: Control}
      help: {type: array, items: {$ref: Help}, description: Its open requests for help.}
      lost:
        description: In a fleet, if it has ever gone back to a snapshot because its worker was lost.
        required:
          worker: {type: string}
          snapshot: {type: string}
          since: {$ref: Time, description: The work after this time is gone.}
          at: {$ref: Time, description: When it came back.}
      worker: {type: string, description: "In a fleet, the worker that has it now."}
  RestoredDesktop:
    required:
      <<: *fields
      traffic_since_snapshot:
        type: boolean
        description: It has sent something since the snapshot, which the restore did not undo.
    optional:
      <<: *session
      replayed: {type: boolean, description: An earlier request had the same `idempotency_key`.}
  Size:
    required:
      width: {type: integer}
      height: {type: integer}
  Control:
    type: [object, "null"]
    description: The person who has taken over, if any.
    required:
      holder: {type: string}
      private: {type: boolean}
      since: {$ref: Time}
      actor: {$ref: Actor}
