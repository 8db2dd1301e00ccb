"""Declares the questions that only the API asks, which nothing else in the watcher imports."""

from placement.slots import matrix, outlook, policies  # noqa: F401
