schemas:
  NetworkRules:
    description: They replace all earlier rules. With neither field, the network is closed.
  NetworkChange:
    description: Other rules stay. Removals come first, and the change is made whole or not at all.
  IdentityNetwork:
    required:
      <<: &rules
        allow: {$field: setIdentityNetwork}
        services: {$field: setIdentityNetwork}
      desktops_with_own_rules: {type: array, items: {type: string}}
  DesktopNetwork:
    required:
      <<: *rules
      source: {type: string, enum: [identity, desktop], description: Whose rules these are.}
      last_sent_at: {$ref: TimeOrNull}
