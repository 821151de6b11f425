schemas:
  Image:
    required:
      name: {type: string}
      version: {type: string}
      kind: {type: string, enum: [built, imported, committed]}
      identity: {type: [string, "null"], description: The owner of a committed image.}
      accels: {type: array, items: {type: string}, description: Those that it can run under.}
      hardware: {type: string, enum: [virtio, compatible]}
      firmware: {type: string, enum: [bios, uefi]}
      keyboard: {type: string}
      screen: {$ref: Size}
      memory_mib: {type: integer}
      cpus: {type: integer}
      disk_bytes: {type: integer}
      created_at: {$ref: Time}
      pool:
        description: Its machines that wait to become desktops.
        required:
          size: {type: integer}
          ready: {type: integer}
    optional:
      base: {$ref: ImageVersion}
      bytes: {type: integer, description: What a committed image holds beyond its base.}
      grants:
        type: array
        items: {type: string}
        description: The other identities that may use a committed image. They are not shown this.
  ImageVersion:
    required:
      name: {type: string}
      version: {type: string}

routes:
  GET /v1/images:
    operationId: listImages
    summary: List the images that the caller may use
    replies:
      200:
        required:
          items: {type: array, items: {$ref: Image}}
          next: {$ref: Next}
  POST /v1/desktops/{id}/commit:
    operationId: commitImage
    summary: Make an image of a desktop as it runs
    description: It belongs to the desktop's identity, and replaces that one's image of the same name.
    body:
      required:
        name: {$ref: Name}
    replies:
      201: {$ref: Image}
  PUT /v1/images/{name}/grants/{identity}:
    operationId: grantImage
    summary: Let another identity make desktops of a committed image
    replies:
      200: {$ref: Image}
  DELETE /v1/images/{name}/grants/{identity}:
    operationId: revokeImageGrant
    summary: Take a grant back; desktops that were made under it stay
    replies:
      200: {$ref: Image}
  DELETE /v1/images/{name}:
    operationId: deleteImage
    summary: Delete an image
    description: >-
      A built or imported one is deleted only by the admin, and only if it is unused and no other
      home shares the images.
    replies:
      200: {$ref: Deleted}
  POST /v1/images/prune:
    operationId: pruneImages
    summary: Remove old versions that nothing in this home stands on
    description: It fails with `conflict` while another home shares the images.
    body:
      optional:
        dry_run: {type: boolean, description: Only list them.}
    replies:
      200:
        required:
          items: {type: array, items: {$ref: ImageVersion}}
          next: {$ref: Next}
