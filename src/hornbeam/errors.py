"""Errors that a user can cure. The command line prints them without a traceback."""


class InputError(ValueError):
    """The data, a file or a parameter is not usable; the message says why."""


class ModelFileError(InputError):
    """A model file is damaged, or is not one that this release can open."""
