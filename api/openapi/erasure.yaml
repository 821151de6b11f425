schemas:
  Hold:
    required:
      id: {type: string, description: The identity's or the desktop's.}
      identity: {type: string}
      desktop: {type: [string, "null"]}
      reason: {type: [string, "null"]}
      placed_at: {$ref: Time}
  Released:
    required:
      id: {type: string}
      released: {type: boolean}
  Erasure:
    required:
      id: {type: string, description: The identity's or the desktop's.}
      identity: {type: [string, "null"], description: Null unless an identity is erased.}
      dry_run: {type: boolean}
      desktops:
        type: array
        items:
          required:
            id: {type: string}
            identity: {type: string}
            name: {type: [string, "null"]}
            deleted: {type: boolean, description: Before this erasure.}
      snapshots: {type: array, items: {type: string}}
      images: {type: array, items: {type: string}, description: "Committed ones, by name."}
      recordings: {type: array, items: {type: string}}
      quarantined: {type: array, items: {type: string}}
      holds: {type: array, items: {$ref: Hold}, description: Those that prevent it.}

routes:
  POST /v1/identities/{name}/erase:
    operationId: eraseIdentity
    summary: Destroy an identity and all that descends from it
    body:
      optional:
        dry_run: {type: boolean, default: false}
    replies:
      200: {$ref: Erasure}
  PUT /v1/identities/{name}/hold:
    operationId: holdIdentity
    summary: Put an identity under a legal hold
    body:
      optional:
        reason: {type: string, maxLength: 1024}
    replies:
      200: {$ref: Hold}
  DELETE /v1/identities/{name}/hold:
    operationId: releaseIdentityHold
    summary: Release an identity's legal hold
    replies:
      200: {$ref: Released}
  POST /v1/desktops/{id}/erase:
    operationId: eraseDesktop
    summary: Destroy a desktop and all that descends from it
    body:
      optional:
        dry_run: {type: boolean, default: false}
    replies:
      200: {$ref: Erasure}
  PUT /v1/desktops/{id}/hold:
    operationId: holdDesktop
    summary: Put a desktop under a legal hold
    body:
      optional:
        reason: {type: string, maxLength: 1024}
    replies:
      200: {$ref: Hold}
  DELETE /v1/desktops/{id}/hold:
    operationId: releaseDesktopHold
    summary: Release a desktop's legal hold
    replies:
      200: {$ref: Released}
  GET /v1/holds:
    operationId: listHolds
    summary: List the legal holds
    page: Hold
