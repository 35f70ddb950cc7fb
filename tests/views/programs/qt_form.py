"""A form that runs on: it prints its state for each line of input, and ends at end of input."""

import sys

from PySide6.QtCore import QSocketNotifier, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLabel, QLineEdit, QVBoxLayout, QWidget

app = QApplication([])
window = QWidget(styleSheet="#panel { background: #0000ff }")
panel = QWidget(objectName="panel", minimumHeight=40, maximumHeight=900)
swatch = QLabel("</script><img src=x onerror=alert(1)>", styleSheet="background: #ff0000")
swatch.setTextFormat(Qt.TextFormat.PlainText)
swatch.setFixedHeight(30)
password = QLineEdit("hunter" + "2", echoMode=QLineEdit.EchoMode.Password)
QVBoxLayout(panel).addWidget(swatch, alignment=Qt.AlignmentFlag.AlignTop)
column = QVBoxLayout(window)
column.addWidget(panel, stretch=1)
column.addWidget(password)
held_item = column.itemAt(0)
window.resize(400, 300)
window.show()


def answer():
    line = sys.stdin.readline()
    if not line:
        app.exit(7)
    elif line == "hotkey\n":
        modifiers = Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.ShiftModifier
        QTest.keyClick(window.windowHandle(), Qt.Key.Key_F12, modifiers)
    else:
        app.processEvents()
        names = [each.metaObject().className() for each in (held_item.widget(), swatch, password)]
        print(window.size(), window.minimumSize(), swatch.geometry(), names, vars(swatch).keys())


notifier = QSocketNotifier(0, QSocketNotifier.Type.Read)
notifier.activated.connect(answer)
sys.exit(app.exec())
