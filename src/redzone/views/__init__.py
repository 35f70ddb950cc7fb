"""`redzone views`: captures a Qt or Tk program's views and explains the ones that do not fit.

`probe` runs inside the program and records toolkit-neutral facts. The rest runs outside it:
`supervisor` fetches them, `model` decodes them, `diagnosis` judges them, the reports show them.
"""
