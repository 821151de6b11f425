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
      secure_boot: {type: boolean}
      tpm: {type: boolean}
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
