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
