schemas:
  Scope:
    type: string
    enum: [view, control, assist, port]
    description: >-
      To see; to see and act; for a person, to see and to act after taking control; or to reach one
      port of the guest.
  Url:
    required:
      id: {type: string}
      scope: {$ref: Scope}
      ws_url: {type: string, format: uri}
      vnc_url: {type: string, format: uri}
      watch_url: {type: string, format: uri, description: For a browser.}
      expires_at: {$ref: Time}
  PortUrl:
    required:
      id: {type: string}
      scope: {const: port}
      port: {type: integer}
      ws_url: {type: string, format: uri, description: Each socket is one TCP connection.}
      http_url:
        type: string
        format: uri
        description: Proxies HTTP and WebSockets. Append the guest's path and query.
      expires_at: {$ref: Time}
  IssuedUrl:
    description: One that an earlier release issued has no `scope`, `holder` or `created_at`.
    required:
      id: {type: string}
      desktop: {type: string}
      scope: {anyOf: [{$ref: Scope}, {type: "null"}]}
      port: {type: [integer, "null"]}
      holder: {type: [string, "null"]}
      signed_by: {$ref: Actor}
      created_at: {$ref: TimeOrNull}
      expires_at: {$ref: Time}
      connections: {type: integer, description: Its open sockets.}
