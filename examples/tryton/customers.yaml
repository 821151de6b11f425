# Keys customers from a workbook, and reads back the code that Tryton gives each. It is written for a
# job in the service, so `setup` signs in only if it must.
version: 2
saves_to: server
key: Customer
timeout_ms: 600000
settle_ms: 60000

columns:
  Customer: {required: true, pattern: '[^"\\]+'} # a quote would end the search's text
ignore:
  - {matches: "Page \\d+ of \\d+|\\d+ customers"}

setup:
  - if_text: Connect
    then:
      - {action: click_text, text: Connect}
      - {action: wait_for_text, text: Password for admin}
      - {action: type_secret, name: password, press_enter: true}
  - {action: wait_for_text, text: Administration, region: [0, 46, 200, 300]}
  - if_text: Parties
    region: [0, 46, 200, 300]
    else:
      - {action: click_text, text: Party, region: [0, 46, 200, 300]}
      - {action: key, text: plus}
  - include: open-parties.yaml

row:
  - {action: key, text: ctrl+n}
  - {action: wait_for_text, text: Record saved, region: [200, 700, 1280, 760], vanish: true}
  - {action: wait_for_text, text: Identifiers, region: [200, 225, 600, 260]}
  - {action: click_text, text: Name, region: [200, 180, 262, 220], offset: [300, 0]}
  - {action: type, text: "{{Customer}}"}
  - {action: check_field, text: "{{Customer}}", timeout_ms: 60000}
  - {action: key, text: ctrl+s, saves: true}
  - {action: wait_for_text, text: Record saved, region: [200, 700, 1280, 760]}
  - {action: click_text, text: Code, region: [540, 180, 640, 220], offset: [200, 0]}
  - {action: read_field, into: Code, pattern: '.+', timeout_ms: 60000}

# Searches for the name, and switches to the form, whose corner counts the records that were found.
verify:
  - {action: click_text, text: Search, region: [200, 175, 800, 215]}
  - {action: type, text: 'Name: ="{{Customer}}"', press_enter: true}
  - {action: left_click, coordinate: [700, 251]}
  - {action: key, text: ctrl+l}
  - {action: wait_for_text, text: Identifiers, region: [200, 225, 600, 300]}
  - if_text: Replaced By
    region: [200, 220, 600, 255]
    then:
      - {if_text: "0", region: [1200, 92, 1278, 124], then: [{settle: retry}]}
  - {action: click_text, text: Code, region: [540, 180, 640, 220], offset: [200, 0]}
  - {action: read_field, into: Code, pattern: '.+', timeout_ms: 60000}
  - {settle: done}

recover:
  - include: open-parties.yaml
