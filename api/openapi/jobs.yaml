schemas:
  Job:
    required:
      id: {type: string}
      identity: {type: string}
      name: {$ref: Name}
      flow: {type: string, description: The name of the flow's file.}
      has_rows: {type: boolean, description: Whether a run takes a file.}
      desktops: {type: array, items: {$ref: Name}}
      schedule: {type: [string, "null"]}
      time_zone: {type: string}
      catch_up: {type: integer}
      keep_for: {type: integer}
      paused: {type: boolean}
      permissions: {type: array, items: {$ref: Permission}, description: Of its runs.}
      next_start_at: {$ref: TimeOrNull}
      created_at: {$ref: Time}
      updated_at: {$ref: Time}
    optional:
      files: {type: object, additionalProperties: {type: string}, description: Only from `getJob`.}
  RunState:
    type: string
    enum: [waiting, queued, running, done, needs_attention, failed, cancelled, skipped]
  RowState:
    type: string
    enum: [pending, running, done, failed, held, skipped, rejected]
  Run:
    required:
      id: {type: string}
      identity: {type: string}
      job: {$ref: Name}
      state: {$ref: RunState}
      cause:
        type: [string, "null"]
        description: "`no_file`, `missed` or `overrun` if it was skipped; `restored` if a backup brought it back."
      error:
        anyOf: [{$ref: Error}, {type: "null"}]
      trigger: {type: string, enum: [request, schedule]}
      file_name: {type: [string, "null"]}
      cancelling: {type: boolean}
      counts: {type: object, additionalProperties: {type: integer}, description: Its rows by state.}
      open: {type: integer, description: Its rows that are still to be keyed or decided.}
      interruptions: {type: integer, description: How often it went on after a crash.}
      created_at: {$ref: Time}
      started_at: {$ref: TimeOrNull}
      ended_at: {$ref: TimeOrNull}
    optional:
      read: {type: object, description: "What was read outside the rows. Only from `getRun`."}
      log: {type: array, items: {type: string}, description: "Its last lines. Only from `getRun`."}
  RunRow:
    required:
      number: {type: integer, description: Names the row within its run.}
      line: {type: integer, description: In the run's file.}
      key: {type: string}
      state: {$ref: RowState}
      cause: {type: [string, "null"]}
      reason: {type: [string, "null"]}
      values: {type: object, additionalProperties: {type: string}}
      lines: {type: [array, "null"], items: {type: object}, description: A document's.}
      read: {type: [object, "null"]}
      changed_at: {$ref: TimeOrNull}
      desktop: {type: [string, "null"], description: Where it was last keyed.}
      has_picture: {type: boolean}
      recording:
        anyOf: [{$ref: RowRecording}, {type: "null"}]
      superseded: {type: boolean, description: "Another run has taken this key over."}
  RowRecording:
    required:
      id: {type: string}
      first_step: {type: integer}
      last_step: {type: [integer, "null"], description: "Null while it runs, or if it took no step."}
  RunFile:
    required:
      id: {type: string}
      name: {type: string}
      bytes: {type: integer}
