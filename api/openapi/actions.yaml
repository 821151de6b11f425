schemas:
  Point: &point {type: array, items: {type: integer}, minItems: 2, maxItems: 2}
  Box:
    type: array
    items: {type: integer}
    minItems: 4
    maxItems: 4
    description: "[x0, y0, x1, y1], ends excluded."
  PictureSize:
    <<: *point
    description: >-
      The [width, height] that the caller works in. Pictures are scaled to it, and coordinates are
      scaled back.
  Observe:
    optional:
      format: {type: string, enum: [jpeg, png], default: jpeg}
      quality: {type: integer, minimum: 1, maximum: 100, default: 80}
      region: {type: array, items: {type: number}, minItems: 4, maxItems: 4}
      cursor: {type: boolean, default: true}
      elements: {type: boolean, description: Gives the reply `elements` and `truncated` too.}
      marks: {type: boolean, description: 'The same, and draws their ids in the picture.'}
      settle: {type: boolean, description: Wait for the guest to rest. The default after actions.}
      quiet_ms: &quiet {type: integer, minimum: 0, maximum: 60000, default: 40}
      timeout_ms: &timeout {type: integer, minimum: 0, maximum: 300000, default: 10000}
  Settle:
    optional:
      quiet_ms: *quiet
      timeout_ms: *timeout
  VendorAction:
    description: An action as the model named by `dialect` emits it.
    type: [object, string]
    propertyNames: {not: {const: action}}
  ActionRequest:
    optional:
      id: {description: Any value. The reply repeats it.}
      actions:
        type: array
        maxItems: 256
        items:
          anyOf: [{$ref: Action}, {$ref: VendorAction}]
      observe:
        description: Gives the reply a `frame`.
        anyOf: [{$ref: Observe}, {type: boolean}]
      dialect: {type: string, enum: [anthropic, openai, gemini, osworld], default: anthropic}
      size: {$ref: PictureSize}
      settle:
        description: >-
          True, or the times to use, makes each action wait until the guest has settled after
          earlier input. False makes none wait. By default only keys do, after a click.
        anyOf: [{$ref: Settle}, {type: boolean}]
      confirm:
        type: string
        enum: [refuse, ask]
        description: >-
          What becomes of an action that its model flagged for a person's confirmation. By default
          it runs, and its result has a `warning`.
      idempotency_key:
        type: string
        maxLength: 256
        description: For 10 minutes, the same key gives the first outcome and runs nothing.
  ActionReply:
    required:
      ok: {type: boolean}
      results: {type: array, items: {$ref: ActionResult}}
    optional:
      id: {description: The request's.}
      frame: {$ref: Frame}
      elements: {type: array, items: {$ref: Element}}
      truncated: {type: boolean, description: Not all elements were read.}
      error: {$ref: Error}
      replayed: {type: boolean, description: It is an earlier request's outcome.}
  ActionResult: # input/action_table.c adds the fields of each action
    required:
      ok: {type: boolean}
    optional:
      error: {$ref: Error}
      warning: {type: string, description: 'It ran, but perhaps not as it was meant to.'}
  Frame:
    required:
      seq: {type: integer, description: Rises when pixels change.}
      width: {type: integer}
      height: {type: integer}
      format: {type: string, enum: [jpeg, png]}
      changed: {type: boolean, description: Since the request began.}
      settled: {type: boolean, description: The guest came to rest.}
    optional:
      busy: {type: boolean, description: 'The guest was waited for, and did not come to rest.'}
      data: {type: string, contentEncoding: base64, description: The picture.}
  TextBox:
    required:
      text: {type: string}
      box: {$ref: Box}
  Element:
    required:
      id: {type: integer, description: A selector for it while it keeps its name.}
      parent: {type: [integer, "null"]}
      role: {type: string, description: 'One of ARIA''s, or `text`.'}
      name: {type: string}
      value: {type: [string, "null"], description: Null for a password.}
      box: {$ref: Box}
      states: {type: array, items: {type: string}}
    optional:
      label: {type: string, description: The text that labels a field.}
  Window:
    required:
      id: {type: integer}
      title: {type: string}
      class: {type: string}
      pid: {type: integer}
      box: {$ref: Box}
      focused: {type: boolean}
      minimized: {type: boolean}
  Help:
    required:
      id: {type: string}
      message: {type: string}
      status: {type: string, enum: [open, answered, handed_back, timed_out, cancelled]}
      asked_at: {$ref: Time}
      expires_at: {$ref: Time}
      by: {type: [string, "null"]}
