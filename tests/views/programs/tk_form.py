"""A form that runs on: it prints its state for each line of input, and ends at end of input."""

import sys
import tkinter as tk

window = tk.Tk()
window.geometry("400x300")
window.minsize(380, 280)
panel = tk.Frame(window, background="#0000ff", padx=9, pady=9)
panel.pack(fill="both", expand=True)
swatch = tk.Label(panel, text="</script><img src=x onerror=alert(1)>", background="#ff0000")
swatch.pack(fill="x")
password = tk.Entry(window, show="*")
password.insert(0, "hunter" + "2")
password.pack()
destroyed = []
window.bind("<Destroy>", destroyed.append)
window.update()


def answer(*_):
    line = sys.stdin.readline()
    if not line:
        window.quit()
    elif line == "hotkey\n":
        password.focus_force()
        window.update()
        password.event_generate("<Control-Shift-F12>")
    else:
        window.update()
        children = window.tk.call("winfo", "children", ".")
        print(window.geometry(), window.minsize(), swatch.winfo_geometry(), children, destroyed)


window.tk.createfilehandler(0, tk.READABLE, answer)
window.mainloop()
sys.exit(7)
