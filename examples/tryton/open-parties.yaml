# From any screen of Tryton to a new list of parties, without saving.
version: 2
steps:
  - {action: key, text: Escape}
  - {action: key, text: ctrl+w}
  - if_text: Party / Parties
    region: [200, 46, 1280, 84]
    then:
      - if_text: do you want to save it
        timeout_ms: 60000
        then:
          - {action: click_text, text: "No", region: [400, 300, 880, 520]}
  - {action: wait_for_text, text: Party / Parties, region: [200, 46, 1280, 84], vanish: true}
  - {action: click_text, text: Parties, region: [0, 46, 200, 300]}
  - {action: key, text: Return}
  - {action: wait_for_text, text: Language, region: [200, 210, 1280, 240]}
