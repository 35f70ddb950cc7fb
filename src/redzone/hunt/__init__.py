"""Reruns a command under varied conditions until something goes wrong."""
