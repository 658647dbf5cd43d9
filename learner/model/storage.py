"""Models as versioned JSON files. Loading checks everything and runs nothing."""

import json
import os
import secrets
import shutil
import zlib
from pathlib import Path
from typing import Any

from learner.model.document import from_document, to_document
from learner.model.fitted import Fitted
from learner.model.migration import from_version_1, from_version_2

FORMAT = "robdd-learner model"
VERSION = 3
MAX_BYTES = 1 << 29


def save(model: Fitted, path: str | os.PathLike[str]) -> None:
    document = to_document(model)
    heading = {"format": FORMAT, "version": VERSION, "checksum": _checksum(document)}
    fields = (f" {_json(key)}: {_field(value)}" for key, value in (heading | document).items())
    data = ("{\n" + ",\n".join(fields) + "\n}\n").encode("ascii")
    if len(data) > MAX_BYTES:
        raise ValueError(f"The model would take over {MAX_BYTES >> 20} MB. Use pickle instead.")
    write_atomically(path, data)


def load(path: str | os.PathLike[str]) -> Fitted:
    """Read a model that `Model.save` wrote. Any other file raises ValueError.

    >>> import learner, pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "model.json")
    ...     learner.fit([[0], [1]] * 20, ["no", "yes"] * 20).save(path)
    ...     load(path).predict_one([1])
    'yes'
    """
    name = os.fspath(path)
    if os.path.getsize(name) > MAX_BYTES:
        raise ValueError(f"{name} is not a saved model: it is over {MAX_BYTES >> 20} MB.")
    try:
        document = json.loads(Path(name).read_bytes(), parse_constant=_refuse_constant)
    except (ValueError, RecursionError) as error:
        raise ValueError(
            f"{name} is damaged or is not a saved model: it is not valid JSON ({error})."
        ) from None
    if not isinstance(document, dict) or document.pop("format", None) != FORMAT:
        raise ValueError(f"{name} is not a saved model. Pass a file that Model.save wrote.")
    version, checksum = document.pop("version", None), document.pop("checksum", None)
    if type(version) is int and version > VERSION:
        raise ValueError(
            f"{name} has format version {version}, newer than the {VERSION} that this "
            "installation reads. Upgrade robdd-learner."
        )
    try:
        if type(version) is not int or version < 1:
            raise ValueError("it has no valid version")
        if checksum != _checksum(document):
            raise ValueError("its checksum does not match its contents")
        for migrate in (from_version_1, from_version_2)[version - 1 :]:
            document = migrate(document)
        return from_document(document)
    except (
        ValueError,
        TypeError,
        LookupError,
        ArithmeticError,
        RecursionError,
        MemoryError,
    ) as error:
        fault = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ValueError(f"{name} is damaged: {fault}. Restore it or save it again.") from None


def _json(value: Any) -> str:
    return json.dumps(value, allow_nan=False)


def _field(value: Any) -> str:
    """A list of records takes a line for each, so that two files compare well."""
    if isinstance(value, list | tuple) and value and isinstance(value[0], dict | list | tuple):
        return "[\n  " + ",\n  ".join(map(_json, value)) + "\n ]"
    return _json(value)


def _checksum(document: dict[str, Any]) -> str:
    """Of the values alone, so that a file may be reformatted."""
    return f"{zlib.crc32(json.dumps(document, sort_keys=True).encode()):08x}"


def _refuse_constant(word: str) -> None:
    raise ValueError(f"{word} is not allowed")


def write_atomically(path: str | os.PathLike[str], data: bytes) -> None:
    """Replace a file in one step: after any failure it holds either the old bytes or the new."""
    if os.path.exists(path) and not os.path.isfile(path):
        Path(path).write_bytes(data)  # a pipe or a device, which cannot be replaced
        return
    target = Path(os.path.realpath(path))
    temporary = target.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        with open(temporary, "xb") as file:
            if target.exists():
                shutil.copymode(target, temporary)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, target)
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        if temporary.exists():
            temporary.unlink()
