schemas:
  NetworkRules:
    description: They replace all earlier rules. With neither field, the network is closed.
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
