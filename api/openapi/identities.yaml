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
      is_admin: {type: boolean, description: Whether a live key or session of an operator holds the role.}
  Actor:
    required:
      kind: {$ref: IdentityKind}
      name: {type: string}
      key_id: {type: string}
    optional:
      scope: {$ref: Scope, description: If it came by a URL.}
      holder: {type: [string, "null"]}
      url_id: {type: [string, "null"], description: Null for a URL that was signed offline.}
  Grant:
    required:
      identities: {type: string, description: "A name, in which * stands for any text."}
      permissions: {$ref: Permissions}
  Key:
    required: &key
      access_key_id: {type: string}
      permissions: {$ref: Permissions}
      created_at: {$ref: Time}
      created_by: {type: [string, "null"], description: The key that made it.}
      expires_at: {$ref: TimeOrNull}
      revoked_at: {$ref: TimeOrNull}
      is_session: {type: boolean, description: Whether single sign-on made it.}
  NewKey:
    required:
      id: {type: string, description: Its identity's.}
      kind: {$ref: IdentityKind}
      name: {$ref: Name}
      token: {type: string, description: Shown this once.}
      secret_access_key: {type: string, description: For signing URLs. Shown this once.}
      <<: *key
  Quota:
    required:
      <<: &amounts
        desktops: {$field: setQuota}
        snapshots: {$field: setQuota}
        snapshot_bytes: {$field: setQuota}
        disk_bytes: {$field: setQuota}
        memory_bytes: {$field: setQuota}
      used:
        required: *amounts
