schemas:
  Scope:
    type: string
    enum: [view, control, assist]
    description: To see; to see and act; or, for a person, to see and to act after taking control.
  Url:
    required:
      id: {type: string}
      scope: {$ref: Scope}
      ws_url: {type: string, format: uri}
      vnc_url: {type: string, format: uri}
      watch_url: {type: string, format: uri, description: For a browser.}
      expires_at: {$ref: Time}
