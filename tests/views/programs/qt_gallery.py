"""A window per case: `qt_gallery.py BINDING bugs|twins|designs|dialogs [behind]`.

Each bug takes `bug`, and is its own correct twin when that is False. Designs only look like bugs.
With `behind`, each case is a page in the background.
"""

import importlib
import sys

binding, group, *behind = sys.argv[1:]
core, gui, qt = (importlib.import_module(f"{binding}.Qt{m}") for m in ("Core", "Gui", "Widgets"))
LONG = "A sentence that is a good deal too long for a narrow place"
BUGS, DESIGNS = [], []


class Dial(qt.QWidget):
    def paintEvent(self, event):
        gui.QPainter(self).drawEllipse(self.rect())


class HintedDial(Dial):
    def minimumSizeHint(self):
        return core.QSize(200, 200)


class WishfulDial(qt.QWidget):
    """Has a size hint and no minimum."""

    def __init__(self, scales):
        super().__init__()
        self.scales = scales

    def sizeHint(self):
        return core.QSize(240, 240)

    def paintEvent(self, event):
        radius = min(self.width(), self.height()) // 2 if self.scales else 119
        painter = gui.QPainter(self)
        painter.translate(self.rect().center())
        painter.rotate(20)
        painter.drawEllipse(core.QPoint(), radius, radius)


class ElidedLabel(qt.QLabel):
    def paintEvent(self, event):
        text = self.fontMetrics().elidedText(self.text(), core.Qt.TextElideMode.ElideRight, 80)
        gui.QPainter(self).drawText(self.rect(), 0, text)


def column(parent, *items, margins=(0, 0, 0, 0)):
    layout = qt.QVBoxLayout(parent)
    layout.setContentsMargins(*margins)
    for item in items:
        layout.addLayout(item) if isinstance(item, qt.QLayout) else layout.addWidget(item)
    return layout


def sized(widget, width, height):
    widget.setFixedSize(width, height)
    return widget


def placed(widget, *geometry):
    widget.setGeometry(*geometry)
    return widget


@BUGS.append
def margin_above_a_fixed_drawing(window, bug):
    stack = qt.QWidget()
    dial = Dial()
    column(stack, sized(dial, 240, 240), margins=(0, 60 * bug, 0, 0))
    column(window, stack, qt.QPushButton("Go"))


@BUGS.append
def drawing_runs_under_the_next_widget(window, bug):
    dial = Dial()
    column(window, sized(dial, 240, 240), qt.QPushButton("Go"), margins=(0, 60 * bug, 0, 0))


@BUGS.append
def drawing_that_does_not_scale(window, bug):
    dial = WishfulDial(scales=not bug)
    column(window, dial, margins=(0, 110, 0, 0))


@BUGS.append
def margin_of_a_nested_layout(window, bug):
    dial = HintedDial()
    column(window, column(None, dial, margins=(0, 0, 140 * bug, 0)))


@BUGS.append
def margin_inside_a_sibling(window, bug):
    header = qt.QWidget()
    column(header, qt.QLabel("Title"), margins=(0, 100 * bug, 0, 0))
    dial = HintedDial()
    column(window, header, dial)


@BUGS.append
def spacer(window, bug):
    dial = HintedDial()
    column(window, dial).insertSpacing(0, 130 if bug else 10)


@BUGS.append
def maximum_of_an_ancestor(window, bug):
    card = qt.QFrame(maximumHeight=150 if bug else 250)
    dial = HintedDial()
    column(card, dial, margins=(9, 9, 9, 9))
    column(window, card)


@BUGS.append
def label_of_fixed_width(window, bug):
    caption = qt.QLabel("Average pace per mile")
    caption.setFixedWidth(50 if bug else 250)
    column(window, caption)


@BUGS.append
def wrapped_label_of_fixed_height(window, bug):
    caption = qt.QLabel(LONG * 2, wordWrap=True)
    caption.setFixedHeight(20 if bug else 120)
    column(window, caption)


@BUGS.append
def narrow_button(window, bug):
    save = qt.QPushButton("Save all changes", maximumWidth=40 if bug else 200)
    column(window, save)


@BUGS.append
def drawing_without_a_size(window, bug):
    dial = Dial(minimumHeight=0 if bug else 50)
    column(window, dial).addStretch(1)


@BUGS.append
def container_without_a_layout(window, bug):
    panel = qt.QWidget()
    button = qt.QPushButton("Go", panel)
    if not bug:
        column(panel, button)
    column(window, panel).addStretch(1)


@BUGS.append
def moved_over_the_edge(window, bug):
    save = qt.QPushButton("Save", window)
    save.setGeometry(260 if bug else 200, 10, 90, 30)


@BUGS.append
def moved_onto_another(window, bug):
    placed(qt.QPushButton("Save", window), 10, 10, 90, 30)
    cancel = qt.QPushButton("Cancel", window)
    cancel.setGeometry(60 if bug else 110, 10, 90, 30)


@BUGS.append
def same_grid_cell(window, bug):
    grid = qt.QGridLayout(window)
    grid.addWidget(qt.QLabel("Distance"), 0, 0)
    pace = qt.QLabel("Pace")
    grid.addWidget(pace, 0 if bug else 1, 0)


@BUGS.append
def squeezed_inside_a_scroll_area(window, bug):
    content = qt.QWidget()
    caption = qt.QLabel(LONG, maximumWidth=60 if bug else 900)
    column(content, sized(Dial(), 500, 500), caption)
    area = qt.QScrollArea()
    area.setWidget(content)
    column(window, area)


@BUGS.append
def margin_of_a_label(window, bug):
    caption = qt.QLabel("Average pace")
    caption.setContentsMargins(80 if bug else 8, 0, 0, 0)
    column(window, sized(caption, 120, 30))


@BUGS.append
def style_sheet_padding_of_a_button(window, bug):
    add = qt.QPushButton("+", styleSheet=f"border: 1px solid; padding: 0 {2 + 10 * bug}px")
    column(window, sized(add, 22, 22))


@BUGS.append
def style_sheet_padding_of_a_field(window, bug):
    pace = qt.QLineEdit(styleSheet=f"border: 1px solid; padding: {8 + 6 * bug}px")
    column(window, sized(pace, 120, 30))


@BUGS.append
def title_of_a_group(window, bug):
    group = qt.QGroupBox("Average pace per mile", maximumWidth=60 if bug else 250)
    column(window, group)


@BUGS.append
def scrolled_content_that_stays_empty(window, bug):
    area = qt.QScrollArea(widgetResizable=not bug)
    content = qt.QWidget()
    area.setWidget(content)
    column(content, qt.QLabel("Pace"))
    column(window, area)


@BUGS.append
def maximum_from_a_style_sheet(window, bug):
    caption = qt.QLabel("Average pace per mile")
    caption.setStyleSheet("color: navy")
    window.setStyleSheet(f"QLabel {{ max-width: {50 if bug else 250}px }}")
    column(window, caption)


@BUGS.append
def empty_grid_row(window, bug):
    grid = qt.QGridLayout(window)
    grid.setRowMinimumHeight(0, 150 if bug else 20)
    grid.setRowMinimumHeight(2, 5)
    dial = Dial()
    grid.addWidget(sized(dial, 200, 200), 1, 0)


@DESIGNS.append
def tight_row_from_right_to_left(window):
    window.setLayoutDirection(core.Qt.LayoutDirection.RightToLeft)
    row = qt.QHBoxLayout(window)
    for digit in "12345":
        row.addWidget(qt.QPushButton(digit))


@DESIGNS.append
def hidden_pages(window):
    tabs, stack = qt.QTabWidget(), qt.QStackedWidget()
    for number in range(12):
        tabs.addTab(qt.QLabel(f"Page {number}"), LONG)
        stack.addWidget(qt.QLabel(f"Page {number}"))
    toolbox = qt.QToolBox()
    toolbox.addItem(qt.QLabel("Page"), LONG * 2)
    column(window, tabs, stack, toolbox)


@DESIGNS.append
def elided_labels(window):
    ignored = qt.QLabel(LONG * 2)
    ignored.setSizePolicy(qt.QSizePolicy.Policy.Ignored, qt.QSizePolicy.Policy.Fixed)
    column(
        window, sized(ElidedLabel(LONG), 80, 20), ignored, sized(qt.QToolButton(text=LONG), 60, 30)
    )


@DESIGNS.append
def compact_controls(window):
    controls = [
        qt.QPushButton("+"),
        qt.QLabel("7"),
        qt.QLabel("7\n\n", alignment=core.Qt.AlignmentFlag.AlignTop),
        qt.QLineEdit(LONG),
        qt.QCheckBox(),
        qt.QLabel(),
    ]
    styled = qt.QLabel("Padded", styleSheet="padding: 6px; font-size: 18px; border: 1px solid")
    column(window, *(sized(each, 22, 18) for each in controls), sized(styled, 100, 36))


@DESIGNS.append
def overlays(window):
    placed(Dial(window), -20, -20, 400, 400)
    placed(qt.QListWidget(window), 0, 100, 300, 200)
    placed(qt.QPushButton("Add", window), 220, 250, 60, 30)
    placed(qt.QPushButton("Inbox", window), 10, 10, 100, 36)
    placed(qt.QLabel("12", window), 95, 4, 22, 18)
    placed(qt.QLineEdit(window), 130, 10, 150, 30)
    placed(qt.QLabel("km", window), 250, 15, 25, 20)
    placed(qt.QLabel("Roomy", window), 10, 60, 900, 30)
    placed(qt.QLabel("Neighbour", window), 150, 60, 100, 30)


@DESIGNS.append
def folded_and_parked(window):
    section, drawer = qt.QWidget(maximumHeight=0), placed(qt.QWidget(window), 300, 0, 200, 300)
    splitter = qt.QSplitter()
    for text in ("Left", "Right"):
        splitter.addWidget(qt.QPushButton(text))
    splitter.setSizes([0, 300])
    column(section, qt.QPushButton("Details"))
    column(drawer, qt.QPushButton("Menu"))
    column(window, section, splitter)


@DESIGNS.append
def main_window(window):
    main = qt.QMainWindow()
    main.setWindowFlags(core.Qt.WindowType.Widget)
    toolbar = main.addToolBar("Tools")
    for number in range(20):
        toolbar.addAction(f"Tool {number}")
        main.menuBar().addMenu(f"Menu {number}")
    docks = [qt.QDockWidget(title) for title in ("Files", "Outline")]
    for dock in docks:
        dock.setWidget(qt.QTreeWidget())
        main.addDockWidget(core.Qt.DockWidgetArea.LeftDockWidgetArea, dock)
    main.tabifyDockWidget(*docks)
    table = qt.QTableWidget(30, 30)
    table.setCellWidget(0, 1, qt.QPushButton(LONG))
    tabs = qt.QTabWidget()
    for page in (qt.QGraphicsView(), qt.QMdiArea(), table):
        tabs.insertTab(0, page, "Page")
    main.setCentralWidget(qt.QSplitter())
    for pane in (tabs, qt.QGraphicsView()):
        main.centralWidget().addWidget(pane)
    main.statusBar().showMessage(LONG)
    column(window, main)


@DESIGNS.append
def attributes_that_hide_methods(window):
    form = qt.QFormLayout(window)
    form.addRow("&Name", qt.QLineEdit())
    form.addRow(qt.QCheckBox("Remember me"))
    window.layout, window.width, window.size, window.children = form, 640, None, []


@DESIGNS.append
def stacks_as_large_as_their_page(window):
    class Snug(qt.QStackedWidget):
        def minimumSizeHint(self):
            return self.currentWidget().minimumSizeHint()

        sizeHint = minimumSizeHint

    stacks = [Snug(), qt.QStackedWidget()]
    for stack in stacks:
        tall = qt.QWidget()
        column(tall, *(qt.QPushButton("Go") for _ in range(5)))
        stack.addWidget(qt.QLabel("Short"))
        stack.addWidget(tall)
    tall.setSizePolicy(qt.QSizePolicy.Policy.Ignored, qt.QSizePolicy.Policy.Ignored)
    column(window, *stacks).addStretch(1)


def standard_dialogs():
    plain = qt.QFileDialog(options=qt.QFileDialog.Option.DontUseNativeDialog)
    message = qt.QMessageBox(text="Save?", informativeText=LONG, detailedText=LONG)
    message.setIcon(qt.QMessageBox.Icon.Question)
    error, wizard, page = (
        qt.QErrorMessage(),
        qt.QWizard(),
        qt.QWizardPage(title="One", subTitle=LONG),
    )
    error.showMessage(LONG)
    wizard.addPage(page)
    others = [qt.QColorDialog(), qt.QFontDialog(), qt.QInputDialog(), qt.QCalendarWidget()]
    return [plain, message, error, wizard, qt.QProgressDialog(LONG, "Stop", 0, 9), *others]


app = qt.QApplication([])
windows = standard_dialogs() if group == "dialogs" else []
for case in {"bugs": BUGS, "twins": BUGS, "designs": DESIGNS, "dialogs": []}[group]:
    windows.append(qt.QWidget(objectName="window", windowTitle=case.__name__))
    page = windows[-1]
    if behind:
        pages, page = qt.QStackedLayout(page), qt.QWidget(objectName="page")
        pages.addWidget(qt.QLabel("In front"))
        pages.addWidget(page)
    case(page, *([] if group == "designs" else [group == "bugs"]))
for each in windows:
    each.show()
app.exec()
