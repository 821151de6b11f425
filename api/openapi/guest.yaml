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
