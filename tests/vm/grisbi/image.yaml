# Grisbi, with one empty account whose form has a date, notes, a payee and a debit.
version: 1
name: grisbi
base: desktop
packages: [grisbi]
files:
  - {path: /home/user/books.gsb, source: books.gsb, mode: "0600"}
  - path: /home/user/.config/grisbi/grisbi.conf
    content: |
      [Root]
      first-use=false
      [Geometry]
      maximized=true
      [Panel]
      panel-width=200
      [Display]
      show-headings-bar=true
      [Form]
      form-enter-key=true
start:
  - {command: grisbi /home/user/books.gsb, window: Books}
