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
      forked_from: {type: [string, "null"], description: The snapshot that it was made from.}
      created_at: {$ref: Time}
      expires_at: {$ref: TimeOrNull}
      idle_suspend_after: {type: [integer, "null"]}
      keep_snapshots: {type: [integer, "null"]}
      capabilities:
        type: array
        items: {type: string}
        description: >-
          What its guest can do now, of `exec`, `files`, `clipboard`, `windows` and `unicode`; later
          releases add names. A suspended desktop has those that it was saved with, and one that is
          starting, stopped or failed has none.
    optional: &session
      control: {$ref: Control}
      help: {type: array, items: {$ref: Help}, description: Its open requests for help.}
  RestoredDesktop:
    required:
      <<: *fields
      traffic_since_snapshot:
        type: boolean
        description: It has sent something since the snapshot, which the restore did not undo.
    optional: *session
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
  DesktopSettings:
    optional: &settings
      keyboard: {type: string, description: An XKB layout., examples: [de, de(nodeadkeys)]}
      screen:
        required:
          width: {type: integer, minimum: 640, maximum: 3840}
          height: {type: integer, minimum: 480, maximum: 2160}
      expires_in: {type: integer, minimum: 0, description: Delete it this long from now; 0 is never.}
      idle_suspend_after:
        type: integer
        minimum: 0
        description: Suspend it after this long without use; 0 is never.
      keep_snapshots:
        type: integer
        minimum: 0
        description: Keep only this many of its snapshots that have no label; 0 is all.
  NewDesktop:
    optional:
      image: {type: string, default: desktop}
      snapshot: {type: string, description: In place of an image.}
      identity: &owner {type: string, description: Whose it is to be. Only the admin gives this.}
      name: {$ref: Name, default: default}
      <<: *settings
  NewForks:
    optional:
      count: {type: integer, minimum: 1, maximum: 100, default: 1}
      identity: *owner
      <<: *settings

routes:
  POST /v1/desktops:
    operationId: createDesktop
    summary: Make a desktop, or get the one that has this name
    description: The reply comes once it takes input. One made from another image is a `conflict`.
    body: {$ref: NewDesktop}
    replies:
      201: {$ref: Desktop}
      200: {$ref: Desktop, description: The identity had it already.}
  GET /v1/desktops:
    operationId: listDesktops
    summary: List desktops, oldest first
    query:
      identity: {type: string}
      name: {type: string}
    page: Desktop
  GET /v1/desktops/{id}:
    operationId: getDesktop
    summary: Show a desktop
    replies: &desktop
      200: {$ref: Desktop}
  PATCH /v1/desktops/{id}:
    operationId: updateDesktop
    summary: Change a desktop's settings, without a boot
    body: {$ref: DesktopSettings}
    replies: *desktop
  DELETE /v1/desktops/{id}:
    operationId: deleteDesktop
    summary: Delete a desktop, and keep its snapshots
    replies:
      200: {$ref: Deleted}
  POST /v1/desktops/{id}/suspend:
    operationId: suspendDesktop
    summary: Save a desktop to disk and end its process
    replies: *desktop
  POST /v1/desktops/{id}/resume:
    operationId: resumeDesktop
    summary: Resume a suspended desktop
    replies: *desktop
  POST /v1/desktops/{id}/start:
    operationId: startDesktop
    summary: Boot a stopped or failed desktop from its disk
    body:
      optional:
        discard_memory: {type: boolean, description: Boot a suspended one too.}
    replies: *desktop
  POST /v1/desktops/{id}/stop:
    operationId: stopDesktop
    summary: Shut a desktop down
    body: &force
      optional:
        force: {type: boolean, description: Pull the plug instead of pressing the power button.}
    replies: *desktop
  POST /v1/desktops/{id}/reboot:
    operationId: rebootDesktop
    summary: Shut a desktop down and boot it again
    body: *force
    replies: *desktop
  POST /v1/desktops/{id}/reset:
    operationId: resetDesktop
    summary: Put a desktop back to its image's present version
    replies: *desktop
