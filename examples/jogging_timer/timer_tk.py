"""A jogging timer in Tk. On a 320x400 screen, a stray margin clips its ring.

redzone views --after 1 --size 320x400 -- python timer_tk.py
redzone views --after 1 --size 320x400 -- python timer_tk.py --fixed
"""

import sys
import tkinter as tk

TOP_MARGIN = 0 if "--fixed" in sys.argv else 50
DIAMETER = 249
GOAL_SECONDS = 30 * 60
NAVY, SLATE, TEAL = "#14213d", "#33415c", "#2ec4b6"

root = tk.Tk()
root.title("Jogging timer")
root.geometry("360x560")
root.configure(background=NAVY, padx=12, pady=12)
seconds = tk.IntVar(value=19 * 60 + 42)
running = tk.BooleanVar()

title = tk.Label(root, text="Morning run", font=("", -20, "bold"), fg="white", bg=NAVY)
title.pack(pady=(6, 12))

buttons = tk.Frame(root, bg=NAVY)
buttons.pack(side="bottom", fill="x", pady=(12, 0))
flat = {"font": ("", -16), "relief": "flat", "highlightthickness": 0, "pady": 12}
start = tk.Button(buttons, text="Start", bg=TEAL, **flat)
start.configure(command=lambda: running.set(not running.get()))
start.pack(side="left", fill="x", expand=True, padx=(0, 12))
reset = tk.Button(buttons, text="Reset", bg=SLATE, fg="white", **flat)
reset.configure(command=lambda: seconds.set(0))
reset.pack(side="left", fill="x", expand=True)

stack = tk.Frame(root, bg=NAVY)
stack.pack(fill="both", expand=True, pady=(TOP_MARGIN, 0))
ring = tk.Canvas(stack, width=DIAMETER, height=DIAMETER, bg=NAVY, highlightthickness=0)
ring.pack()


def tick():
    seconds.set(seconds.get() + running.get())
    circle = (9, 9, DIAMETER - 10, DIAMETER - 10)
    done = -360 * seconds.get() / GOAL_SECONDS
    time = "{}:{:02}".format(*divmod(seconds.get(), 60))
    ring.delete("all")
    ring.create_oval(circle, outline=SLATE, width=18)
    ring.create_arc(circle, start=90, extent=done, style="arc", outline=TEAL, width=18)
    ring.create_text(DIAMETER / 2, DIAMETER / 2, text=time, font=("", -48), fill=TEAL)
    root.after(1000, tick)


tick()
root.mainloop()
