"""An invoice form in GTK: gtk_form.py LOG. Each form here has the same parts, and appends a line to
LOG for what is done to them."""

import sys

import gi

gi.require_version("Gtk", "3.0")
from gi.repository import Gtk  # noqa: E402

# An animated scroll can stop short while a table is still measuring its rows.
Gtk.Settings.get_default().props.gtk_enable_animations = False


def log(line):
    with open(sys.argv[1], "a") as file:
        print(line, file=file)


def button(name, action):
    made = Gtk.Button(label=name)
    made.connect("clicked", lambda _: action())
    return made


def confirm():
    dialog = Gtk.Dialog(title="Confirm", transient_for=window, modal=True)
    dialog.get_content_area().add(Gtk.Label(label="Delete the invoice?"))
    dialog.add_buttons("Yes", 1, "Cancel", 2)
    dialog.show_all()
    log(f"answer {dialog.run()}")
    dialog.destroy()


window = Gtk.Window(title="Invoice", default_width=500)
grid = Gtk.Grid(row_spacing=4, column_spacing=8)
window.add(grid)

bar, menu, item = Gtk.MenuBar(), Gtk.Menu(), Gtk.MenuItem(label="Export…")
item.connect("activate", lambda _: log("export"))
menu.append(item)
bar.append(Gtk.MenuItem(label="File", submenu=menu))
grid.attach(bar, 0, 0, 3, 1)

customer, amount = Gtk.Entry(text="Müller 請求書"), Gtk.Entry()
password = Gtk.Entry(text="hunter2", visibility=False)
country = Gtk.ComboBoxText()
for name in ("France", "Japan", "Peru"):
    country.append_text(name)
country.set_active(0)
country.connect("changed", lambda _: log(f"country {country.get_active_text()}"))
fields = {"Customer:": customer, "Amount:": amount, "Password:": password, "Country:": country}
for row, (name, field) in enumerate(fields.items(), 1):
    # Only its place ties the amount to its label.
    grid.attach(Gtk.Label(label=name, mnemonic_widget=None if field is amount else field),
                0, row, 1, 1)
    grid.attach(field, 1, row, 2, 1)

paid = Gtk.CheckButton(label="Paid", active=True)
grid.attach(paid, 0, 5, 1, 1)
grid.attach(Gtk.Button(label="Post", sensitive=False), 1, 5, 1, 1)

store = Gtk.ListStore(str, str)
for number in range(500):
    store.append([f"Item {number}", f"{number}.50"])
table = Gtk.TreeView(model=store)
for column, name in enumerate(("Article", "Price")):
    table.append_column(Gtk.TreeViewColumn(name, Gtk.CellRendererText(), text=column))
table.connect("row-activated", lambda _, path, __: log(f"row {path}"))
scrolled = Gtk.ScrolledWindow(min_content_height=150, hexpand=True)
scrolled.add(table)
grid.attach(scrolled, 0, 6, 3, 1)

grid.attach(button("Save", lambda: log(f"save {amount.get_text()}|{password.get_text()}")),
            0, 7, 1, 1)
grid.attach(button("Don't save", confirm), 1, 7, 1, 1)
grid.attach(button("Scroll", lambda: table.scroll_to_cell(400, None, True, 0, 0)), 2, 7, 1, 1)
icon = Gtk.Button(image=Gtk.Image(icon_name="document-print"), tooltip_text="Print")
icon.connect("clicked", lambda _: log("print"))
grid.attach(Gtk.Expander(label="More", expanded=True, child=icon), 0, 8, 3, 1)
window.show_all()
Gtk.main()
