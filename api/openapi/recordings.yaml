schemas:
  Recording:
    required:
      id: {type: string}
      desktop: {type: string}
      identity: {type: string}
      name: {type: string, description: The desktop's.}
      started_at: {$ref: Time}
      ended_at: {$ref: TimeOrNull}
      steps: {type: integer}
      next_step: {type: integer, description: The index that its next step will have.}
      lost_steps: {type: integer}
      bytes: {type: integer}
  Step:
    required:
      index: {type: integer}
      time: {$ref: TimeOrNull, description: Null only for the kind `damaged`.}
      kind: {type: string, enum: [action, input, control, private, restored, help, state, damaged]}
      actor:
        anyOf: [{$ref: Actor}, {type: "null"}]
      action: {type: [object, "null"], description: In native form and the screen's pixels.}
      ok: {type: [boolean, "null"], description: Null while it runs.}
      error:
        anyOf: [{$ref: Error}, {type: "null"}]
      screen: {$ref: Size}
      details: {type: object, description: "An event's fields, or the `element` that a person clicked."}
      pictures: {type: boolean}
