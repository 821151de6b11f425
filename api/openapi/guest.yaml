schemas:
  CommandResult:
    required:
      exit_code: {type: [integer, "null"], description: Null in the background.}
      stdout: {type: string}
      stderr: {type: string}
    optional:
      timed_out: {type: boolean}
      truncated: {type: boolean}
      pid: {type: integer, description: Of a command in the background.}
      replayed: {$ref: Replayed}
  TerminalSize:
    description: With a terminal, all output is in `stdout`.
    required:
      rows: {type: integer, minimum: 1, maximum: 1000}
      columns: {type: integer, minimum: 1, maximum: 1000}
  Process:
    required:
      id: {type: string}
      pid: {type: integer}
      command: {type: string, description: Its first 200 characters.}
      root: {type: boolean}
      terminal: {type: boolean}
      running: {type: boolean}
      exit_code: {type: [integer, "null"], description: Null while it runs.}
      timed_out: {type: boolean}
    optional:
      replayed: {$ref: Replayed}
  ProcessList:
    required:
      items: {type: array, items: {$ref: Process}}
      next: {type: "null"}
  ProcessOutput:
    required:
      id: {type: string}
      pid: {type: integer}
      command: {type: string}
      root: {type: boolean}
      terminal: {type: boolean}
      running: {type: boolean, description: Also while output remains to be read.}
      exit_code: {type: [integer, "null"]}
      timed_out: {type: boolean}
      stdout: {type: string}
      stderr: {type: string}
      next: {type: string, description: The cursor for what follows.}
      dropped_bytes: {type: integer, description: Output after the cursor that was no longer kept.}
  DirectoryEntry:
    required:
      name: {type: string}
      type: {enum: [file, directory, symlink, other]}
      bytes: {type: integer}
      modified_at: {type: string, format: date-time}
    optional:
      target: {type: string, description: Of a symbolic link.}
