"""One column of any container, read into numpy without changing a value."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

import numpy as np

from learner.table.scalars import Category, as_category, microseconds, plain
from learner.table.text_format import ISO, OTHER_BLANKS, parse_date, tidy

NATIVE_ROWS = 5000  # from here on, a frame's own library numbers strings faster than Python
MIN_DATES, MAX_STRAYS = 20, 3  # so many dates and so few other words are a column of dates
MIXED_ZONES = "only some of its times have a time zone; give one to all or to none"


@dataclass(frozen=True, eq=False)
class Cells:
    """Numbers, or codes into a list of categories. `data` may be a view of the caller's array."""

    family: str  # one of those of `plain`, or "category"
    data: np.ndarray  # floats are NaN where blank, codes are -1, and others are flagged in `mask`
    mask: np.ndarray | None = None
    levels: Sequence[Category] = ()
    is_rounded: bool = False  # whether some time was finer than a microsecond
    is_ranked: bool = False  # whether `levels` are in a declared order, lowest first
    is_declared: bool = False  # whether the user called the levels categories, whatever they spell

    def __len__(self) -> int:
        return len(self.data)

    def take(self, rows: np.ndarray | slice) -> "Cells":
        if isinstance(rows, slice) and rows == slice(None):
            return self
        mask = None if self.mask is None else self.mask[rows]
        return replace(self, data=self.data[rows], mask=mask)

    def contiguous(self) -> "Cells":
        """The same cells, quick to pass over many times."""
        return self if self.data.flags.c_contiguous else replace(self, data=self.data.copy())

    def blanks(self) -> np.ndarray | None:
        """Which rows are blank, or None if none is."""
        mask = self.mask
        if self.family == "category":
            mask = self.data < 0
        elif self.data.dtype.kind == "f":
            mask = np.isnan(self.data)
        return mask if mask is not None and mask.any() else None

    def known(self) -> np.ndarray:
        """The values of the rows that are not blank."""
        blanks = self.blanks()
        return self.data if blanks is None else self.data[~blanks]

    def floats(self) -> np.ndarray:
        """A copy of the values as float64, with NaN for a blank and no negative zero."""
        values = self.data.astype(np.float64) + 0.0
        if (blanks := self.blanks()) is not None:
            values[blanks] = np.nan
        return values

    def ranks(self) -> tuple[np.ndarray, np.ndarray]:
        """The distinct values in order, and each row's place among them, or -1 for a blank."""
        blanks = self.blanks()
        known = slice(None) if blanks is None else ~blanks
        values, inverse = np.unique(self.data[known], return_inverse=True)
        codes = np.full(len(self), -1, np.int32)
        codes[known] = inverse
        return values, codes

    def as_categories(self) -> "Cells":
        """The same cells with each distinct value as a category."""
        if self.family == "category":
            return self
        values, codes = self.ranks()
        levels = [as_category(self.family, value) for value in values.tolist()]
        return Cells("category", codes, levels=levels)


def read_cells(source: Any) -> Cells:
    """Read a pandas or narwhals series, an array or a sequence.

    >>> cells = read_cells([2**53, None, 2**53 + 1])
    >>> cells.family, cells.data.tolist(), cells.mask.tolist()
    ('number', [9007199254740992, 0, 9007199254740993], [False, True, False])
    """
    if isinstance(source, np.ndarray):
        return _from_array(source)
    library = type(source).__module__.partition(".")[0]
    if hasattr(source, "factorize") and hasattr(source, "isna"):
        return _from_pandas(source)
    if library in ("narwhals", "polars", "pyarrow"):
        return _from_narwhals(source)
    return _from_objects(source if isinstance(source, list | tuple) else list(source))


def _from_array(array: np.ndarray, mask: np.ndarray | None = None) -> Cells:
    if type(array) is not np.ndarray:
        mask = np.ma.getmaskarray(array) if np.ma.is_masked(array) else None
        array = np.asarray(array)
    kind = array.dtype.kind
    if array.ndim != 1:
        raise TypeError(f"it has shape {array.shape}, but a column has one value for each row")
    if not array.dtype.isnative:
        array = array.astype(array.dtype.newbyteorder("="))
    if kind in "biu":
        return Cells("boolean" if kind == "b" else "number", array, mask)
    if kind == "f":
        array = array if array.itemsize in (4, 8) else array.astype(np.float64)
        return Cells("number", array if mask is None else np.where(mask, np.nan, array))
    if kind in "Mm":
        mask = np.isnat(array) if mask is None else mask | np.isnat(array)
        data, is_rounded = microseconds(array)
        return Cells("datetime" if kind == "M" else "duration", data, mask, is_rounded=is_rounded)
    if mask is not None:
        array = np.where(mask, None, array.astype(object))  # type: ignore[call-overload]
    return _from_objects(array.tolist())


def _from_pandas(series: Any) -> Cells:
    dtype = series.dtype
    if isinstance(dtype, np.dtype):
        return _from_array(series.to_numpy())
    if dtype.name == "category":
        categorical = getattr(series, "array", series)
        cells = _from_codes(categorical.codes, categorical.categories.tolist(), "category")
        return replace(cells, is_ranked=bool(dtype.ordered))
    if hasattr(getattr(dtype, "pyarrow_dtype", None), "ordered"):  # an Arrow dictionary
        return _from_narwhals(getattr(series, "array", series).__arrow_array__())
    if dtype.kind in "biuf":
        storage = getattr(dtype, "numpy_dtype", None) or dtype.subtype
        filled = series.to_numpy(dtype=storage, na_value=storage.type(0))
        return _from_array(filled, np.asarray(series.isna()))
    if getattr(dtype, "tz", None) is not None:
        return replace(_from_array(series.to_numpy(dtype=f"M8[{dtype.unit}]")), family="zoned")
    codes, values = getattr(series, "array", series).factorize()
    return _from_codes(codes, np.asarray(values, dtype=object).tolist())


def _from_narwhals(source: Any) -> Cells:
    import narwhals as nw

    source = nw.to_native(source, pass_through=True)
    if type(source).__module__.startswith("pyarrow") and not hasattr(source, "chunks"):
        import pyarrow

        source = pyarrow.chunked_array([source])
    if str(getattr(source, "type", "")) == "string_view":  # which few of pyarrow's functions take
        source = source.cast("large_string")
    series = nw.from_native(source, series_only=True)
    dtype = series.dtype
    if (dtype.is_integer() and dtype not in (nw.Int128, nw.UInt128)) or dtype == nw.Boolean:
        if not series.null_count():
            return _from_array(series.to_numpy())
        filled = series.fill_null(False if dtype == nw.Boolean else 0)
        return _from_array(filled.to_numpy(), series.is_null().to_numpy())
    if dtype.is_float() or dtype in (nw.Date, nw.Datetime, nw.Duration):
        is_zoned = getattr(dtype, "time_zone", None) is not None
        if is_zoned:
            series = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        cells = _from_array(series.to_numpy())
        return replace(cells, family="zoned") if is_zoned else cells
    if dtype == nw.String and len(series) > NATIVE_ROWS and series.null_count() < len(series):
        levels = series.drop_nulls().unique().to_list()
        codes = series.fill_null(levels[0]).replace_strict(
            levels, list(range(len(levels))), return_dtype=nw.Int32
        )
        return _from_codes(np.where(series.is_null().to_numpy(), -1, codes.to_numpy()), levels)
    cells = _from_objects(series.to_list())
    if isinstance(dtype, nw.Enum):
        return ranked(cells, dtype.categories)
    if getattr(getattr(native := series.to_native(), "type", None), "ordered", False):
        return ranked(cells, native.combine_chunks().dictionary.to_pylist())
    return cells.as_categories() if dtype == nw.Categorical else cells


def ranked(cells: Cells, declared: Sequence[Any]) -> Cells:
    """The cells as codes into declared levels, which run from the lowest."""
    cells = cells.as_categories()
    levels = [as_category(*plain(level)) for level in declared]
    code_of = {level: code for code, level in enumerate(dict.fromkeys(levels))}
    if strays := [level for level in cells.levels if level not in code_of]:
        raise TypeError(f"it holds {strays[0]!r}, which is not among its declared levels")
    codes = np.array([*(code_of[level] for level in cells.levels), -1], np.int32)
    return Cells("category", codes[cells.data], levels=list(code_of), is_ranked=True)


def as_dates(cells: Cells, name: str | int) -> Cells | None:
    """The cells as timestamps, if they are text and all of it is year-first dates or blanks.

    A few other words among many dates are refused, as they would turn every date into a category.
    """
    if cells.is_ranked or cells.is_declared:
        return None
    times, strays = [], []
    for level in cells.levels:
        word = tidy(str(level))
        times.append(parse_date(word, "ymd") if ISO.match(word) else None)
        if times[-1] is None and word.lower() not in OTHER_BLANKS:
            strays.append(level)
            if len(strays) > MAX_STRAYS:
                return None
    has_zones = [time.tzinfo is not None for time in times if time]
    if len(has_zones) < MIN_DATES and (strays or len(set(has_zones)) != 1):
        return None
    if strays:
        raise ValueError(
            f"Column {name!r} holds dates and also {strays}. Correct those values or replace "
            "them with None, or name the column in `categorical`."
        )
    if len(set(has_zones)) > 1:
        raise ValueError(f"Column {name!r}: {MIXED_ZONES}.")
    return _from_codes(cells.data, times)


def _from_objects(values: Sequence[Any]) -> Cells:
    types = set(map(type, values))
    if types <= {float, np.float64, type(None)}:
        return Cells("number", np.array(values, dtype=np.float64))
    if types == {int}:
        return Cells("number", exact_array(values))
    has_times = any(issubclass(found, datetime) for found in types)
    if has_times and any(getattr(value, "fold", 0) for value in values):
        # When the clocks go back, two timestamps share a reading and compare as equal.
        return _from_codes(np.arange(len(values)), values)
    try:
        code_of = {value: code for code, value in enumerate(dict.fromkeys(values))}
    except TypeError:  # a value that cannot be hashed
        return _from_codes(np.arange(len(values)), values)
    codes = np.fromiter(map(code_of.__getitem__, values), np.int32, len(values))
    distinct = list(code_of)
    if types & {bool, np.bool_} and any(issubclass(t, int | np.integer) for t in types - {bool}):
        # True and 1 share a key, so the row order would decide which of them is kept.
        distinct = [int(v) if isinstance(v, bool | np.bool_) else v for v in distinct]
    return _from_codes(codes, distinct)


def _from_codes(codes: np.ndarray, values: Sequence[Any], family: str | None = None) -> Cells:
    """Cells from positions in `values`, where -1 is a blank."""
    if all(type(value) is str for value in values):
        return Cells("category", codes, levels=values)
    pairs = [plain(value) for value in values]
    pairs.append(("blank", None))
    # Among numbers or dates, an empty string is how a blank was typed.
    typed = [("blank", None) if f == "text" and not v.strip() else (f, v) for f, v in pairs]
    family = family or _common_family({found for found, _ in typed} - {"blank"}, typed != pairs)
    if family == "category":
        code_of: dict[Category, int] = {}
        recode = [
            -1 if found == "blank" else code_of.setdefault(as_category(found, value), len(code_of))
            for found, value in pairs
        ]
        return Cells(family, np.array(recode, np.int32)[codes], levels=list(code_of))
    numbers = exact_array([0 if value is None else value for _, value in typed])
    mask = np.array([value is None for _, value in typed])[codes]
    if numbers.dtype.kind == "f":
        return Cells(family, np.where(mask, np.nan, numbers[codes]))
    return Cells(family, (numbers.astype(bool) if family == "boolean" else numbers)[codes], mask)


def _common_family(families: set[str], has_empty_text: bool) -> str:
    if not families and has_empty_text:
        return "category"
    if families == {"datetime", "zoned"}:
        raise TypeError(MIXED_ZONES)
    if len(families) == 1 and families != {"text"}:
        return families.pop()
    return "number" if families <= {"number", "boolean"} else "category"


def exact_array(numbers: Sequence[int | float]) -> np.ndarray:
    """The numbers in a machine type that holds them all exactly, or else as Python objects."""
    has_floats = any(issubclass(found, float) for found in set(map(type, numbers)))
    for dtype in (np.float64,) if has_floats else (np.int64, np.uint64):
        try:
            array = np.array(numbers, dtype=dtype)
        except OverflowError:
            continue
        if not has_floats or array.tolist() == list(numbers):
            return array
    if any(abs(number) > 1e308 for number in numbers if isinstance(number, int)):
        raise ValueError("A column holds a number past 1e308. Rescale it, or give it as text.")
    return np.array(numbers, dtype=object)
