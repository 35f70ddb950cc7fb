"""Uses setters in ways that a wrapper could spoil, and prints the outcome. Takes the toolkit."""

import gc
import importlib
import sys
import traceback
import weakref


def print_failure(action):
    try:
        action()
    except Exception:
        traceback.print_exc(file=sys.stdout)


def use_qt(binding):
    qt = importlib.import_module(f"{binding}.QtWidgets")
    app, window = qt.QApplication([]), qt.QWidget()
    label, splitter, button = qt.QLabel("Pace"), qt.QSplitter(), qt.QPushButton()
    layout = qt.QHBoxLayout(window)
    layout.addWidget(label, stretch=2)
    qt.QBoxLayout.addSpacing(layout, 7)
    qt.QWidget.setFixedHeight(label, 21)
    # Both signals have more arguments than their slot takes.
    splitter.splitterMoved.connect(label.setFixedWidth)
    button.clicked.connect(label.adjustSize)
    splitter.splitterMoved.emit(77, 1)
    button.click()
    splitter.splitterMoved.disconnect(label.setFixedWidth)
    splitter.splitterMoved.emit(88, 1)
    layout.setProperty("spacing", 13)
    print(label.width(), label.height(), layout.stretch(0), layout.count(), layout.spacing())
    print(type(label.resize), label.resize == label.resize, vars(label).keys())
    print_failure(lambda: label.setFixedWidth("wide"))
    print_failure(lambda: layout.addWidget(7))
    loose = qt.QLabel()
    loose.resize(9, 9)
    reference = weakref.ref(loose)
    del loose
    gc.collect()
    print(reference(), app.styleSheet())


def use_tk():
    import tkinter as tk

    root = tk.Tk()
    label = tk.Label(root, {"width": 4})
    print(label.grid({"row": 1}, in_=root), label.config("width")[-1], sorted(vars(label)))
    root.rowconfigure((0, 1), weight=2)
    print(root.rowconfigure(1, "weight"), root.minsize(), root.grid_propagate())
    print(label.pack.__name__, label.pack.__doc__, tk.Misc.config is tk.Misc.configure)
    print_failure(lambda: label.place(x="left"))


use_tk() if sys.argv[1] == "Tk" else use_qt(sys.argv[1])
