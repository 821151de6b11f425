version: 2
key: Invoice
timeout_ms: 120000
columns:
  Date: {type: date, required: true, order: dmy, format: "%d.%m.%Y"}
  Amount: {type: number, required: true, decimal: ",", format: "0.00"}
ignore:
  - {matches: "Zwischensumme|Seite .*"}
control_total: {column: Amount, row: {equals: Summe}}
setup:
  - {action: click_text, text: Bank, region: [80, 90, 260, 160]}
  - {action: wait_for_text, text: Reconcile, region: [270, 130, 900, 195]}
row:
  - {if_value: Amount, above: 10000, then: [{reject: "{{Amount}} needs approval"}]}
  - {action: key, text: ctrl+t}
  - {action: type, text: "{{Date}}\t{{Invoice}}\t{{Payee}}\t", clear: true}
  # Grisbi may complete a payee that begins as another does.
  - {action: key, text: shift+Tab}
  - {action: check_field, text: "{{Payee}}"}
  - {action: type, text: "\t{{Amount}}"}
  - {action: key, text: Return, saves: true}
  - {action: read_text, region: [1100, 54, 1276, 80], into: Owed, pattern: '\d+\.\d\d'}
recover:
  - {action: key, text: Escape, repeat: 2}
finish:
  - {action: key, text: ctrl+s}
  - {action: wait_for_text, text: Save changes, region: [400, 250, 900, 500]}
  - {action: key, text: Return}
  - {action: wait_for_text, text: Save changes, region: [400, 250, 900, 500], vanish: true}
