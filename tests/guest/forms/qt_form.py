"""The invoice form of gtk_form.py, in Qt."""

import sys

from PyQt5 import QtWidgets as Qt


def log(line):
    with open(sys.argv[1], "a") as file:
        print(line, file=file)


application = Qt.QApplication([])
window = Qt.QMainWindow(windowTitle="Invoice")
window.menuBar().addMenu("File").addAction("Export…", lambda: log("export"))
window.setCentralWidget(Qt.QWidget())
form = Qt.QFormLayout(window.centralWidget())

amount, country = Qt.QLineEdit(), Qt.QComboBox()
country.addItems(["France", "Japan", "Peru"])
country.currentTextChanged.connect(lambda text: log(f"country {text}"))
form.addRow("Customer:", Qt.QLineEdit("Müller 請求書"))
form.addRow(Qt.QLabel("Amount:"), amount)
form.addRow("Password:", Qt.QLineEdit("hunter2", echoMode=Qt.QLineEdit.Password))
form.addRow("Country:", country)
form.addRow(Qt.QCheckBox("Paid", checked=True), Qt.QPushButton("Post", enabled=False))

table = Qt.QTableWidget(500, 2)
table.setHorizontalHeaderLabels(["Article", "Price"])
for number in range(500):
    table.setItem(number, 0, Qt.QTableWidgetItem(f"Item {number}"))
    table.setItem(number, 1, Qt.QTableWidgetItem(f"{number}.50"))
table.cellDoubleClicked.connect(lambda row, _: log(f"row {row}"))
form.addRow(table)
form.addRow(Qt.QPushButton("Save", clicked=lambda: log(f"save {amount.text()}")),
            Qt.QPushButton("Scroll", clicked=lambda: table.verticalScrollBar().setValue(400)))
window.show()
application.exec()
