"""Saying what a long call is doing. The command line shows these messages; Python callers can log them."""

import logging
from contextvars import ContextVar

PROGRESS = logging.getLogger("varsmith.progress")

_stage = ContextVar("stage", default="Working")


def doing(message: str) -> None:
    """Begin a stage."""
    _stage.set(message)
    PROGRESS.debug(message)


def meanwhile(message: str) -> None:
    """Name work that may be part of any stage."""
    PROGRESS.debug(message)


def so_far(done: str) -> None:
    """Say how far the stage has come."""
    stage = _stage.get()
    PROGRESS.debug(f"{stage}{',' if ': ' in stage else ':'} {done}")
