# The frame of the OpenAPI file. Its paths come from the routes' descriptions (api/route.h). The
# files beside this one hold the schemas that have a name. All are OpenAPI, with a few short forms:
#
#   $ref: NAME          one of the components
#   required, optional  an object's properties, as maps
#   $field: ROUTE       as a property: the same as the field of that name in that route's body
#   $settings           among required properties: those that provisioner/store/settings.h shows
#
# Action, ErrorCode and Permission come from the tables in the source.
openapi: "3.1.0"
info:
  title: Hotdesk
  summary: A whole desktop for each AI agent
  description: >-
    Ids are random and prefixed, times are RFC 3339, and durations are seconds unless their name
    ends in `_ms`. An identity's token reaches only what that identity owns: anything else is a 404.
    Replies may gain fields, and errors may gain codes.
  license: {name: GPL-3.0-or-later, identifier: GPL-3.0-or-later}
servers:
  - url: http://127.0.0.1:7480
security:
  - token: []
tags:
  - {name: desktops, description: Desktops and their states.}
  - {name: actions, description: Seeing the screen and acting on it.}
  - {name: guest, description: "Commands, files and the clipboard."}
  - {name: urls, description: Pre-signed URLs and the sockets that they open.}
  - {name: snapshots, description: Saved states of memory and disk.}
  - {name: images, description: What desktops are made from.}
  - {name: identities, description: "Agents, operators, their keys and quotas."}
  - {name: limits, description: "Running time, the rate of actions, and freezing."}
  - {name: network, description: What desktops may reach.}
  - {name: secrets, description: Passwords that an agent types and never sees.}
  - {name: recordings, description: What was done on each desktop.}
  - {name: jobs, description: "Flows that the service runs, on request or on a schedule."}
  - {name: audit, description: The record of who did what.}
  - {name: erasure, description: "Destroying data beyond recovery, and legal holds."}
  - {name: operations, description: Watching over the service and backing it up.}
  - {name: service, description: The service itself.}
paths: {}
components:
  securitySchemes:
    token: {type: http, scheme: bearer, description: A key's token.}
    signature:
      type: apiKey
      in: query
      name: X-Amz-Signature
      description: AWS Signature Version 4 in the query, for the service `hotdesk`.
  parameters:
    limit:
      name: limit
      in: query
      schema: {type: integer, minimum: 1, maximum: 1000, default: 100}
    cursor:
      name: cursor
      in: query
      description: The `next` of the page before.
      schema: {type: string}
    archive_key:
      name: Hotdesk-Archive-Key
      in: header
      description: The key that encrypts the archive. Without it, the archive is plain.
      schema: {type: string, pattern: "^[0-9a-fA-F]{64}$"}
  responses:
    Failure:
      description: A refusal or a failure.
      content:
        application/json:
          schema: {$ref: Failure}
  schemas:
    Failure:
      required:
        error: {$ref: Error}
    Error:
      required:
        code: {$ref: ErrorCode}
        message: {type: string, description: The cause and the way out. It may change.}
      optional:
        retry_after_ms: {type: integer, description: How long until the same call may succeed.}
    Next:
      type: [string, "null"]
      description: The `cursor` of the next page, or null after the last.
    Name: {type: string, pattern: "^[A-Za-z0-9][A-Za-z0-9._@-]{0,63}$"}
    Time: {type: string, format: date-time}
    TimeOrNull: {type: [string, "null"], format: date-time}
    Deleted:
      required:
        id: {type: string}
        deleted: {type: boolean, const: true}
    Revoked:
      required:
        id: {type: string}
        revoked: {type: boolean, const: true}
