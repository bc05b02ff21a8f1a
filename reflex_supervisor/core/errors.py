"""Errors that reach the user as one line, without a traceback."""


class InputError(Exception):
    """Something the user gave is wrong. The message names the place and the fix; the exit status is 2."""


class RunError(Exception):
    """A run could not start or go on, for a reason the message names. The exit status is 1."""
