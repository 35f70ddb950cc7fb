"""IDLE's editor with its dialogs open, and Tk's own file and colour dialogs."""

import tkinter as tk
from idlelib import configdialog, editor, grep, help_about, macosx, replace, run, search

root = tk.Tk()
root.withdraw()
run.fix_scaling(root)
macosx._init_tk_type()
window = editor.EditorWindow(root=root, filename=tk.__file__.replace("__init__", "constants"))
for page in range(5):
    settings = configdialog.ConfigDialog(window.top, f"Settings {page}", _utest=True)
    settings.note.select(page)
    settings.deiconify()
help_about.AboutDialog(window.top, _utest=True).deiconify()
search._setup(window.text).open(window.text)
replace.replace(window.text)
grep.grep(window.text)
for dialog in ("tk_getOpenFile", "tk_chooseColor"):
    root.tk.eval(f"after idle {{{dialog} -parent {window.top}}}")
root.mainloop()
