"""The flavour of prepared code that fills new stack frames, and watches for the fill."""
