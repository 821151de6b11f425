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
