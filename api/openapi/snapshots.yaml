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
