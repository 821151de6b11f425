# The forms in Qt and Swing, for a real guest. The build adds Java's accessibility bridge by itself.
version: 1
name: toolkit-forms
base: desktop

packages: [default-jdk-headless, default-jre, python3-pyqt5]

files:
  - {path: /opt/forms/qt_form.py, source: qt_form.py}
  - {path: /opt/forms/SwingInvoice.java, source: SwingInvoice.java}

commands:
  - javac -encoding UTF-8 /opt/forms/SwingInvoice.java
