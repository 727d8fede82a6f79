"""Saying what a long call is doing. The command line shows these messages; Python callers can log them."""

import logging

PROGRESS = logging.getLogger("varsmith.progress")


def doing(message: str) -> None:
    PROGRESS.debug(message)
