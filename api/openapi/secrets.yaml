schemas:
  Secret:
    required:
      name: {$ref: Name}
      kind: {type: string, enum: [value, totp]}
      window: {type: [string, "null"]}
      window_class: {type: [string, "null"]}
      updated_at: {$ref: Time}
