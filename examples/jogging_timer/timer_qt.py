"""A jogging timer in Qt. On a 320x400 screen, a stray margin clips its ring.

redzone views --after 1 --size 320x400 -- python timer_qt.py
redzone views --after 1 --size 320x400 -- python timer_qt.py --fixed
"""

import sys

from PySide6.QtCore import QRectF, QSize, Qt, QTimer
from PySide6.QtGui import QColor, QPainter, QPen
from PySide6.QtWidgets import QApplication, QHBoxLayout, QLabel, QPushButton, QVBoxLayout, QWidget

TOP_MARGIN = 0 if "--fixed" in sys.argv else 50
DIAMETER = 249
GOAL_SECONDS = 30 * 60
STYLE = """
    #timer { background: #14213d; }
    QLabel { color: white; font-size: 20px; font-weight: bold; }
    QPushButton { background: #2ec4b6; border-radius: 8px; font-size: 16px; min-height: 44px; }
    #reset { background: #33415c; color: white; }
"""


class Ring(QWidget):
    seconds = 19 * 60 + 42

    def minimumSizeHint(self):
        return QSize(DIAMETER, DIAMETER)

    def show_time(self, seconds):
        self.seconds = seconds
        self.update()

    def paintEvent(self, event):
        circle = QRectF((self.width() - DIAMETER) / 2 + 9, 9, DIAMETER - 18, DIAMETER - 18)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(QColor("#33415c"), 18))
            painter.drawEllipse(circle)
            painter.setPen(QPen(QColor("#2ec4b6"), 18, c=Qt.PenCapStyle.RoundCap))
            painter.drawArc(circle, 90 * 16, -360 * 16 * self.seconds // GOAL_SECONDS)
            font = painter.font()
            font.setPixelSize(48)
            painter.setFont(font)
            time = "{}:{:02}".format(*divmod(self.seconds, 60))
            painter.drawText(circle, Qt.AlignmentFlag.AlignCenter, time)


app = QApplication(sys.argv)
window = QWidget(objectName="timer", windowTitle="Jogging timer", styleSheet=STYLE)
title = QLabel("Morning run", alignment=Qt.AlignmentFlag.AlignCenter)
title.setFixedHeight(40)

stack = QWidget(objectName="stack")
ring = Ring(objectName="ring")
stack_layout = QVBoxLayout(stack)
stack_layout.setContentsMargins(0, TOP_MARGIN, 0, 0)
stack_layout.addWidget(ring)

start = QPushButton("Start", checkable=True)
reset = QPushButton("Reset", objectName="reset")
buttons = QHBoxLayout()
buttons.addWidget(start)
buttons.addWidget(reset)

page = QVBoxLayout(window)
page.setContentsMargins(12, 12, 12, 12)
page.setSpacing(12)
page.addWidget(title)
page.addWidget(stack, stretch=1)
page.addLayout(buttons)

clock = QTimer(interval=1000)
clock.timeout.connect(lambda: ring.show_time(ring.seconds + start.isChecked()))
clock.start()
reset.clicked.connect(lambda: ring.show_time(0))
window.resize(360, 560)
window.show()
sys.exit(app.exec())
