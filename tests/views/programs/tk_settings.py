"""A settings window of real size, with a few bugs: `tk_settings.py [listen]`.

If it listens, a line of input prints what its background pages have heard, then their geometry.
"""

import sys
import tkinter as tk
from tkinter import ttk

TOPICS = ("pace", "distance", "heart rate", "cadence", "elevation", "splits", "route", "weather")
EVENTS = ("<Configure>", "<Map>", "<Unmap>", "<Destroy>", "<<NotebookTabChanged>>")
heard = []


def general_page():
    page = ttk.Frame(tabs)
    canvas = tk.Canvas(page, highlightthickness=0)
    bar = ttk.Scrollbar(page, command=canvas.yview)
    bar.pack(side="right", fill="y")
    canvas.pack(fill="both", expand=True)
    canvas.configure(yscrollcommand=bar.set)
    content = ttk.Frame(canvas)
    content.bind("<Configure>", lambda _: canvas.configure(scrollregion=canvas.bbox("all")))
    canvas.create_window(0, 0, window=content, anchor="nw")
    for topic in TOPICS:
        group = ttk.LabelFrame(content, text=topic.title(), padding=6)
        group.pack(fill="x", padx=8, pady=4)
        for row, text in enumerate((f"Name for {topic}", "Alert above")):
            ttk.Label(group, text=text).grid(row=row, column=0, sticky="w")
            ttk.Entry(group).grid(row=row, column=1)
        ttk.Checkbutton(group, text=f"Announce {topic}").grid(columnspan=2, sticky="w")
    return page


def network_page():
    page = ttk.Frame(tabs, name="network", padding=8)
    page.columnconfigure(1, weight=1)
    for number in range(6):
        ttk.Label(page, text=f"Mirror {number}").grid(row=number, column=0)
        ttk.Entry(page).grid(row=number, column=1, sticky="ew")
    proxy = ttk.Label(page, text="Use the proxy server of the system")
    proxy.grid(columnspan=2, sticky="w")
    inner = ttk.Notebook(page)
    inner.grid(columnspan=2, sticky="ew")
    inner.add(ttk.Label(inner, text="Nothing to set"), text="Plain")
    secure = tk.PanedWindow(inner, name="secure")
    renew = tk.Button(secure, text="Renew the certificate")
    for pane in (renew, tk.Listbox(secure, height=3)):
        secure.add(pane)
    inner.add(secure, text="Secure")
    narrow(proxy, renew)
    return page


def narrow(label, button):
    label.configure(width=12)
    button.configure(width=5)


def history_page():
    note = ttk.Label(tabs, name="history", text="Every run that you have recorded. " * 9)
    note.bind("<Configure>", lambda event: note.configure(wraplength=event.width))
    return note


def banner():
    strip = tk.Frame(window, name="banner", height=60)
    upgrade = tk.Button(strip, text="Upgrade")
    upgrade.place(x=200, y=-25, width=120, height=50)
    return strip


def toolbar():
    strip = tk.Frame(window, name="toolbar")
    tk.Button(strip, text="Apply").pack(side="right")
    path = tk.Entry(strip, width=90)
    path.pack(side="left")
    browse = tk.Button(strip, text="Browse")
    browse.pack(side="left")
    return strip


def descendants(widget):
    yield widget
    for child in widget.winfo_children():
        yield from descendants(child)


def tour(*_):
    window.tk.deletefilehandler(0)
    window.update()
    print(heard)
    for each in [view for view in descendants(tabs) if isinstance(view, ttk.Notebook)]:
        for page in (*each.tabs(), 1):
            each.select(page)
            window.update()
            print([view.winfo_geometry() for view in descendants(each) if view.winfo_viewable()])
    print(sorted({kind for _, kind in heard}))  # The bindings still work.
    window.quit()


def eavesdrop():
    window.update()
    for event in EVENTS:
        window.bind_all(event, lambda event: heard.append((str(event.widget), event.type.name)))
    window.tk.createfilehandler(0, tk.READABLE, tour)
    print("ready")


window = tk.Tk()
window.title("Settings")
window.geometry("560x520")
banner().pack(fill="x")
toolbar().pack(side="bottom", fill="x")
tabs = ttk.Notebook(window)
tabs.pack(fill="both", expand=True)
tabs.add(general_page(), text="General")
tabs.add(network_page(), text="Network")
tabs.add(general_page(), text="Treadmill")
tabs.add(history_page(), text="History")
tabs.add(ttk.Frame(tabs, name="plugins"), text="Plugins")
warning = ttk.Label(window, text="Could not save")
if sys.argv[1:]:
    window.after(200, eavesdrop)
window.mainloop()
