"""The error for a mistake that the user can mend with an option."""

from typing import TypeVar

Error = TypeVar("Error", bound=Exception)


class OptionError(ValueError):
    """A `ValueError` that carries the options which its message names, spelled as they are there.

    The command line shows its own flag in place of each.

    >>> OptionError('y is an amount. Pass task="classes".', 'task="classes"').options
    ('task="classes"',)
    """

    def __init__(self, message: str, *options: str) -> None:
        super().__init__(message)
        self.options = options


def with_options(error: Error, *options: str) -> Error:
    """An error of another type, made to carry its options as an `OptionError` does."""
    vars(error)["options"] = options
    return error
