"""A window per case: `tk_gallery.py bugs|twins|designs [behind]`.

Each bug takes `bug`, and is its own correct twin when that is False. Designs only look like bugs.
With `behind`, each case is a page in the background.
"""

import sys
import tkinter as tk
from tkinter import scrolledtext, ttk

group, *behind = sys.argv[1:]
LONG = "A sentence that is a good deal too long for a narrow place"
BUGS, DESIGNS = [], []


def make_dial(parent):
    canvas = tk.Canvas(parent, name="dial", width=200, height=200, highlightthickness=0)
    canvas.create_oval(0, 0, 199, 199)
    return canvas


@BUGS.append
def padding_in_a_grid(window, bug):
    stack = ttk.Frame(window)
    stack.grid(pady=(140 * bug, 0))
    make_dial(stack).pack()


@BUGS.append
def padding_of_a_themed_frame(window, bug):
    card = ttk.Frame(window, padding=(150 * bug, 4, 4, 4))
    card.pack()
    make_dial(card).pack()


@BUGS.append
def padding_of_a_sibling(window, bug):
    header = tk.Label(window, text="Title")
    header.pack(pady=(0, 120 * bug))
    make_dial(window).pack()


@BUGS.append
def empty_grid_row(window, bug):
    window.rowconfigure(0, minsize=150 if bug else 20)
    make_dial(window).grid(row=1)


@BUGS.append
def frame_that_does_not_propagate(window, bug):
    card = tk.Frame(window, width=250, height=120)
    card.pack_propagate(not bug)
    card.pack()
    make_dial(card).pack()


@BUGS.append
def packed_after_a_text(window, bug):
    editor = tk.Text(window)
    save = tk.Button(window, text="Save")
    if not bug:
        save.pack(side="bottom")
    editor.pack(fill="both", expand=True)
    save.pack(side="bottom")


@BUGS.append
def label_of_fixed_width(window, bug):
    caption = ttk.Label(window, text="Average pace per mile", width=6 if bug else 24)
    caption.pack()


@BUGS.append
def label_wider_than_the_window(window, bug):
    caption = tk.Label(window, text=LONG * 2, wraplength=0 if bug else 250)
    caption.pack()


@BUGS.append
def frame_of_placed_children(window, bug):
    panel = tk.Frame(window)
    panel.pack(fill="both", expand=not bug)
    tk.Button(panel, text="Go").place(x=5, y=5)


@BUGS.append
def placed_over_the_edge(window, bug):
    save = tk.Button(window, text="Save")
    save.place(x=10, y=285 if bug else 200)


@BUGS.append
def placed_onto_another(window, bug):
    tk.Button(window, text="Save").place(x=10, y=10, width=90)
    cancel = tk.Button(window, text="Cancel")
    cancel.place(x=60 if bug else 110, y=10)


@BUGS.append
def same_grid_cell(window, bug):
    tk.Label(window, text="Distance").grid(row=0, column=0)
    pace = tk.Label(window, text="Pace")
    pace.grid(row=0 if bug else 1, column=0)


@BUGS.append
def padding_of_a_label(window, bug):
    caption = ttk.Label(window, text="Average pace", padding=(80 if bug else 8, 0, 0, 0))
    caption.place(width=140)


@BUGS.append
def title_of_a_group(window, bug):
    group = ttk.LabelFrame(window, text="Average pace per mile")
    group.place(width=60 if bug else 250, height=60)


@BUGS.append
def pushed_out_by_a_wide_field(window, bug):
    path = tk.Entry(window, width=60 if bug else 10)
    path.pack(side="left")
    browse = tk.Button(window, text="Browse")
    browse.pack(side="left")


@BUGS.append
def panels_in_one_cell(window, bug):
    for row, (name, text) in enumerate([("first", "Save all changes"), ("second", "Quit")]):
        panel = tk.Frame(window, name=name)
        panel.grid(row=0 if bug else row, column=0)
        tk.Button(panel, text=text).pack()


@BUGS.append
def width_set_later(window, bug):
    caption = tk.Label(window, text="Average pace per mile", width=30)
    caption["width"] = 6 if bug else 24
    caption.config(foreground="navy")
    caption.pack()


@DESIGNS.append
def scrolled_frame(window):
    canvas = tk.Canvas(window)
    bar = ttk.Scrollbar(window, command=canvas.yview)
    canvas.configure(yscrollcommand=bar.set)
    bar.pack(side="right", fill="y")
    canvas.pack(fill="both", expand=True)
    content = tk.Frame(window)
    canvas.create_window(0, 0, window=content, anchor="nw")
    for _ in range(40):
        tk.Button(content, text=LONG).pack()


@DESIGNS.append
def scrolled_text(window):
    text = scrolledtext.ScrolledText(window)
    text.pack(fill="both", expand=True)
    text.window_create("end", window=tk.Label(text, text=LONG * 2))


@DESIGNS.append
def hidden_pages(window):
    notebook, stack = ttk.Notebook(window), tk.Frame(window)
    for _ in range(2):
        notebook.add(tk.Label(notebook, text="A page"), text="Tab")
        page = tk.Frame(stack)
        page.grid(row=0, column=0, sticky="nsew")
        tk.Label(page, text="Another page").pack()
    forgotten = tk.Label(stack, text=LONG, width=2)
    forgotten.grid()
    forgotten.grid_remove()
    card = tk.Frame(stack, class_="Canvas")
    card.grid(row=0, column=0)
    tk.Label(card, text="Wait").pack()
    notebook.pack()
    stack.pack()


@DESIGNS.append
def generous_requests(window):
    tk.Label(window, text="Short", width=80).pack()
    tk.Label(window, text="        Name        ", width=6).pack()
    tk.Entry(window, width=90).pack(fill="x")
    tk.Label(window, text=LONG * 2, width=1, anchor="w").pack(fill="x")
    tk.Frame(window, height=1, background="black").pack(fill="x")
    ttk.Separator(window).pack(fill="x")
    tk.Message(window, text="Two words").pack()
    canvas = tk.Canvas(window, width=800, height=600)
    canvas.create_oval(10, 10, 60, 60)
    canvas.pack(fill="both", expand=True)


@DESIGNS.append
def canvas_that_redraws(window):
    canvas = tk.Canvas(window, width=800, height=600)
    oval = canvas.create_oval(0, 0, 800, 600)
    canvas.bind("<Configure>", lambda event: canvas.coords(oval, 0, 0, event.width, event.height))
    canvas.pack(fill="both", expand=True)


@DESIGNS.append
def overlays(window):
    window.picture = tk.PhotoImage(width=500, height=500)
    tk.Label(window, image=window.picture).place(x=0, y=0)
    tk.Button(window, text="Inbox").place(x=10, y=10, width=100, height=40)
    tk.Label(window, text="12").place(x=95, y=4)
    tk.Entry(window).place(x=10, y=80, width=200, height=30)
    tk.Label(window, text="Search").place(x=14, y=84)
    ttk.Progressbar(window).place(x=10, y=130, width=200)
    tk.Label(window, text="40%").place(x=90, y=130)


@DESIGNS.append
def panes_and_groups(window):
    panes = ttk.PanedWindow(window, orient="horizontal")
    box = ttk.LabelFrame(panes, labelwidget=ttk.Checkbutton(window, text="On"))
    ttk.Combobox(box, width=6).pack()
    panes.add(box)
    panes.add(ttk.Treeview(panes), weight=1)
    panes.pack(fill="both", expand=True)
    menu = tk.Menu(window)
    menu.add_cascade(label="File", menu=tk.Menu(menu))
    window.winfo_toplevel().configure(menu=menu)


@DESIGNS.append
def unusual_pages(window):
    notebook = ttk.Notebook(window)
    notebook.pack(fill="both", expand=True)
    notebook.add(tk.Label(notebook, text="First"), image=tk.PhotoImage(width=9, height=9))
    notebook.add(tk.Label(notebook, text="Locked"), text="{ $x [y]", state="disabled")
    notebook.add(tk.Label(notebook, text=LONG, width=2), state="hidden")
    page = tk.LabelFrame(window, text="A sibling", labelanchor="s", padx="2m")
    notebook.add(page, sticky="nw", padding=(4, 8))
    row = tk.Frame(page, class_="Labelframe")
    row.pack()
    tk.Button(page, text="Lent").grid(in_=row)
    tk.Label(page, text="7").place(in_=row, relx=1, anchor="ne")
    ttk.Notebook(page).pack()


@DESIGNS.append
def notebook_as_large_as_its_page(window):
    def follow(_):
        notebook.configure(height=notebook.nametowidget(notebook.select()).winfo_reqheight())

    notebook = ttk.Notebook(window, height=30)
    notebook.bind("<<NotebookTabChanged>>", follow)
    notebook.pack()
    for text in ("Short", "Tall\n" * 5):
        notebook.add(tk.Label(notebook, text=text), text="Tab")


root = tk.Tk()
root.withdraw()
for part in ("Bare.TNotebook", "Bare.TNotebook.Tab"):
    ttk.Style().layout(part, [("null", {})])
for case in DESIGNS if group == "designs" else BUGS:
    window = tk.Toplevel(root)
    window.title(case.__name__)
    window.geometry("300x300")
    if behind:
        pages = ttk.Notebook(window, style="Bare.TNotebook")
        pages.pack(fill="both", expand=True)
        window = tk.Frame(pages, name="page")
        pages.add(tk.Label(pages, text="In front"))
        pages.add(window)
    case(window, *([] if group == "designs" else [group == "bugs"]))
root.mainloop()
