schemas:
  Snapshot:
    required:
      id: {type: string}
      parent: {type: [string, "null"]}
      identity: {type: string}
      desktop: {type: [string, "null"], description: That it was taken of.}
      label: {type: [string, "null"]}
      image: {type: string}
      bytes: {type: integer, description: What it adds to its parent.}
      pause_ms: {type: number, description: How long the guest stood still.}
      method: {type: string, enum: [private_pages, migration, import]}
      created_at: {$ref: Time}
      expires_at: {$ref: TimeOrNull}
    optional:
      replicated: {type: boolean, description: "In a fleet, whether it would survive the loss of its worker."}
      replayed: {$ref: Replayed}
  Forks:
    required:
      items: {type: array, items: {$ref: Desktop}}
      next: {$ref: Next}
    optional:
      replayed: {$ref: Replayed}
  Replayed:
    type: boolean
    description: Nothing ran, as an earlier request had the same `idempotency_key`.
