schemas:
  AuditOutcome: {type: string, enum: [started, ok, failed, refused]}
  AuditEntry:
    required:
      seq: {type: integer}
      time: {$ref: Time}
      event: {type: string, examples: [desktop.create]}
      outcome: {$ref: AuditOutcome}
      code: {type: [string, "null"], description: Of the error.}
      started_seq: {type: [integer, "null"], description: The entry that told of its start.}
      actor: {type: [object, "null"], description: "Its `kind` and `key_id`, and what else is known."}
      identity: {type: [string, "null"]}
      identity_id: {type: [string, "null"]}
      desktop: {type: [string, "null"]}
      desktop_identity:
        type: [string, "null"]
        description: The desktop's owner, if the caller may see it. A signed export leaves it out.
      desktop_name: {type: [string, "null"], description: Likewise.}
      details: {type: [object, "null"]}
      erased: {type: boolean}
      hash: {type: string}
  AuditCheckpoint:
    required:
      version: {type: integer}
      seq: {type: integer}
      time: {$ref: Time}
      hash: {type: string}
      signature: {type: string}
      public_key: {type: string}
