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
  - {action: click_element, role: cell, name: Bank}
  - {action: wait_for_element, role: button, name: Reconcile}
row:
  - {if_value: Amount, above: 10000, then: [{reject: "{{Amount}} needs approval"}]}
  - {action: key, text: ctrl+t}
  - {action: type, text: "{{Date}}\t{{Invoice}}\t{{Payee}}\t", clear: true}
  # Grisbi may complete a payee that begins as another does.
  - {action: key, text: shift+Tab}
  - {action: check_field, text: "{{Payee}}"}
  - {action: type, text: "\t{{Amount}}"}
  - {action: key, text: Return, saves: true}
  - {action: read_element, role: row, name: "{{Invoice}}", into: Number, pattern: '^\d+'}
verify:
  - if_element: {role: cell, name: "{{Invoice}}"}
    then:
      - {action: read_element, role: row, name: "{{Invoice}}", into: Number, pattern: '^\d+'}
      - {settle: done}
    else: [{settle: retry}]
recover:
  - {action: key, text: Escape, repeat: 2}
finish:
  - if_element: {role: cell, name: "1"} # an empty book has nothing to save
    then:
      - {action: key, text: ctrl+s}
      - if_element: {role: dialog}
        timeout_ms: 60000
        then: [{action: key, text: Return}, {action: wait_for_element, role: dialog, vanish: true}]
