"""A settings window of real size, with a few bugs: `qt_settings.py BINDING [listen]`.

If it listens, a line of input prints what its background pages have heard, then their geometry.
"""

import importlib
import sys

core, qt = (importlib.import_module(f"{sys.argv[1]}.Qt{name}") for name in ("Core", "Widgets"))
TOPICS = ("pace", "distance", "heart rate", "cadence", "elevation", "splits", "route", "weather")
heard = []


class Eavesdropper(core.QObject):
    def eventFilter(self, watched, event):
        heard.append((type(watched).__name__, event.type().name))
        return False


class History(qt.QWidget):
    def showEvent(self, event):
        heard.append("History shown")


def general_page():
    content = qt.QWidget(objectName="general_content")
    column = qt.QVBoxLayout(content)
    for topic in TOPICS:
        group = qt.QGroupBox(topic.title())
        form = qt.QFormLayout(group)
        form.addRow(f"Name for {topic}", qt.QLineEdit(topic))
        form.addRow("Alert above", qt.QSpinBox())
        name = f"announce_{topic.replace(' ', '_')}_at_the_end_of_every_single_lap_checkbox"
        form.addRow(qt.QCheckBox(f"Announce {topic}", objectName=name))
        column.addWidget(group)
    area = qt.QScrollArea(widgetResizable=True)
    area.setWidget(content)
    return area


def network_page():
    page = qt.QWidget(objectName="network")
    form = qt.QFormLayout()
    for number in range(6):
        form.addRow(f"Mirror {number}", qt.QLineEdit(f"mirror{number}.example"))
    proxy = qt.QLabel("Use the proxy server of the system")
    form.addRow(proxy)
    inner = qt.QTabWidget()
    inner.addTab(qt.QLabel("Nothing to set"), "Plain")
    renew = qt.QPushButton("Renew the certificate")
    secure = qt.QSplitter(objectName="secure")
    for pane in (renew, qt.QListWidget()):
        secure.addWidget(pane)
    inner.addTab(secure, "Secure")
    column = qt.QVBoxLayout(page)
    column.addLayout(form)
    column.addWidget(inner)
    narrow(proxy, renew)
    return page


def narrow(label, button):
    label.setFixedWidth(90)
    button.setMaximumWidth(60)


def banner():
    strip = qt.QWidget(objectName="banner", minimumHeight=60)
    upgrade = qt.QPushButton("Upgrade", strip)
    upgrade.setGeometry(200, -25, 120, 50)
    remember = qt.QCheckBox("Remember me", strip)
    remember.move(10, 20)
    glass = qt.QWidget(strip, objectName="glass")
    glass.setGeometry(0, 0, 190, 60)
    qt.QLabel("New", glass).move(150, 2)
    return strip


def tour():
    notifier.setEnabled(False)
    app.processEvents()
    print(heard)
    for each in (tabs, *tabs.findChildren(qt.QTabWidget)):
        for index in (*range(each.count()), 1):
            each.setCurrentIndex(index)
            app.processEvents()
            shown = [view for view in each.findChildren(qt.QWidget) if view.isVisible()]
            print([view.geometry().getRect() for view in shown])
    app.exit()


def eavesdrop():
    for index in range(1, tabs.count()):
        for view in (tabs.widget(index), *tabs.widget(index).findChildren(qt.QWidget)):
            view.installEventFilter(eavesdropper)
    tabs.currentChanged.connect(heard.append)
    print("ready")
    notifier.setEnabled(True)


app, eavesdropper = qt.QApplication([]), Eavesdropper()
window = qt.QWidget(objectName="settings", windowTitle="Settings")
tabs = qt.QTabWidget()
tabs.addTab(general_page(), "&General")
tabs.addTab(network_page(), "&Network")
tabs.addTab(general_page(), "Treadmill")
tabs.addTab(History(objectName="history"), "History")
tabs.addTab(qt.QWidget(objectName="plugins"), "Plugins")
warning = qt.QLabel("Could not save")
layout = qt.QVBoxLayout(window)
for part in (banner(), tabs, warning, qt.QPushButton("Apply")):
    layout.addWidget(part)
warning.hide()
window.resize(560, 520)
window.show()
notifier = core.QSocketNotifier(0, core.QSocketNotifier.Type.Read)
notifier.setEnabled(False)
notifier.activated.connect(tour)
if sys.argv[2:]:
    core.QTimer.singleShot(200, eavesdrop)
app.exec()
