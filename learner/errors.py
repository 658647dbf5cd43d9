"""Errors that name their remedy: an option to pass, or an optional dependency to install."""

import importlib
from types import ModuleType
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


def require(module: str, purpose: str, extra: str = "cli") -> ModuleType:
    """A module that one of the package's extras installs, or an error that says how."""
    try:
        return importlib.import_module(module)
    except ImportError:
        hint = f'Run pip install ".[{extra}]" in a clone of robdd-learner.'
        raise ImportError(f"{purpose} needs {module.partition('.')[0]}. {hint}") from None
