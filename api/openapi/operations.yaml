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

routes:
  GET /metrics:
    operationId: getMetrics
    summary: Get the service's metrics
    responses:
      200: {description: Prometheus's text format., content: {text/plain: {}}}
  POST /v1/backups:
    operationId: stageBackup
    summary: Stage a copy of the home for `hotdesk home backup`, which reads it on the host
    body:
      required:
        id: {type: string, description: Of the folder that the command has made and locked.}
    replies:
      201:
        required:
          id: {type: string}
          entries: {type: integer, description: The copy's files and folders.}
  GET /v1/quarantine:
    operationId: listQuarantine
    summary: List what was set aside because the database does not know it
    page: Quarantined
  POST /v1/quarantine/{id}/recover:
    operationId: recoverFromQuarantine
    summary: Make it a desktop, snapshot or image again
    body:
      optional:
        identity: {type: string, description: Whose it becomes; by default the one that had it.}
        name: {type: string, description: "A desktop's new name, or a snapshot's label."}
    replies:
      200:
        required:
          id: {type: string}
          identity: {type: string}
          recovered: {type: boolean}
  DELETE /v1/quarantine/{id}:
    operationId: deleteFromQuarantine
    summary: Delete it for good
    replies:
      200: {$ref: Deleted}
