"""Optional dependencies, imported when they are first needed."""

import importlib
from types import ModuleType


def require(module: str, purpose: str, extra: str = "cli") -> ModuleType:
    """A module that one of the package's extras installs, or an error that says how."""
    try:
        return importlib.import_module(module)
    except ImportError:
        hint = f'Run pip install ".[{extra}]" in a clone of robdd-learner.'
        raise ImportError(f"{purpose} needs {module.partition('.')[0]}. {hint}") from None
