schemas:
  IdentityKind: {type: string, enum: [agent, operator, admin]}
  Permissions: {type: array, items: {$ref: Permission}, minItems: 1}
  Identity:
    required:
      id: {type: string}
      kind: {$ref: IdentityKind}
      name: {$ref: Name}
      created_at: {$ref: Time}
    optional:
      quota: {$ref: Quota, description: Not in lists.}
      frozen_at: {$ref: TimeOrNull, description: Of an agent.}
  Actor:
    required: &actor
      kind: {$ref: IdentityKind}
      name: {type: string}
      key_id: {type: string}
    optional:
      scope: {$ref: Scope, description: If it came by a URL.}
      holder: {type: [string, "null"]}
      url_id: {type: [string, "null"], description: Null for a URL that was signed offline.}
  Key:
    required: &key
      access_key_id: {type: string}
      permissions: {$ref: Permissions}
      created_at: {$ref: Time}
      created_by: {type: [string, "null"], description: The key that made it.}
      expires_at: {$ref: TimeOrNull}
      revoked_at: {$ref: TimeOrNull}
  NewKey:
    required:
      id: {type: string, description: Its identity's.}
      kind: {$ref: IdentityKind}
      name: {$ref: Name}
      token: {type: string, description: Shown this once.}
      secret_access_key: {type: string, description: For signing URLs. Shown this once.}
      <<: *key
  KeyOptions:
    optional: &options
      permissions: {$ref: Permissions, description: No more than the caller's own.}
      expires_in: {type: integer, minimum: 1}
  NewIdentity:
    required:
      name: {$ref: Name}
    optional: *options
  Quota:
    required:
      <<: &amounts
        desktops: {type: integer, minimum: 0}
        snapshots: {type: integer, minimum: 0}
        snapshot_bytes: {type: integer, minimum: 0, description: A quota of 0 is no limit.}
        disk_bytes: {type: integer, minimum: 0, description: Of its desktops' disks. 0 is no limit.}
        memory_bytes: {type: integer, minimum: 0, description: Of its machines. 0 is no limit.}
      used:
        required: *amounts

routes:
  GET /v1/whoami:
    operationId: whoami
    summary: Show whose token this is
    replies:
      200:
        required:
          <<: *actor
          permissions: {$ref: Permissions}
  POST /v1/identities:
    operationId: createIdentity
    summary: Make an identity for an agent, with its first key
    body: {$ref: NewIdentity}
    replies:
      201: {$ref: NewKey}
  GET /v1/identities:
    operationId: listIdentities
    summary: List agents' identities
    page: Identity
  GET /v1/identities/{name}:
    operationId: getIdentity
    summary: Show an identity
    replies:
      200: {$ref: Identity}
  GET /v1/identities/{name}/quota:
    operationId: getQuota
    summary: Show how much an identity may hold, and holds
    replies:
      200: {$ref: Quota}
  PUT /v1/identities/{name}/quota:
    operationId: setQuota
    summary: Change the parts of a quota that are given
    body:
      optional: *amounts
    replies:
      200: {$ref: Quota}
  POST /v1/identities/{name}/keys:
    operationId: createKey
    summary: Add a key to an identity
    body: {$ref: KeyOptions}
    replies:
      201: {$ref: NewKey}
  GET /v1/identities/{name}/keys:
    operationId: listKeys
    summary: List an identity's keys
    page: Key
  DELETE /v1/keys/{id}:
    operationId: revokeKey
    summary: Revoke a key, and the URLs that it signed
    replies:
      200: {$ref: Revoked}
  PATCH /v1/keys/{id}:
    operationId: narrowKey
    summary: Take permissions or time from a key
    body: {$ref: KeyOptions}
    replies:
      200: {$ref: Key}
  POST /v1/keys/{id}/rotate:
    operationId: rotateKey
    summary: Replace a key by a new one
    body:
      optional:
        <<: *options
        overlap: {type: integer, minimum: 0, default: 0, description: How long the old one works on.}
    replies:
      201: {$ref: NewKey}
  POST /v1/operators:
    operationId: createOperator
    summary: Make an identity for a person, with its first key
    body: {$ref: NewIdentity}
    replies:
      201: {$ref: NewKey}
  GET /v1/operators:
    operationId: listOperators
    summary: List operators
    page: Identity
  DELETE /v1/operators/{name}:
    operationId: deleteOperator
    summary: Delete an operator, and revoke their keys
    replies:
      200: {$ref: Revoked}
  POST /v1/operators/{name}/keys:
    operationId: createOperatorKey
    summary: Add a key to an operator
    body: {$ref: KeyOptions}
    replies:
      201: {$ref: NewKey}
  GET /v1/operators/{name}/keys:
    operationId: listOperatorKeys
    summary: List an operator's keys
    page: Key
