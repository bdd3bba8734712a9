"""Splitting a text file or a spreadsheet into cells of text, before any cell is given a meaning."""

import csv
import gzip
import re
import unicodedata
import zipfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute

from tipwatch.core.errors import InputError

LARGEST_BYTES = 300_000_000
DELIMITERS = ("\t", ";", "|", ",", " ")
SPREADSHEETS = (".xlsx", ".xlsm")
UNREADABLE = (".xls", ".ods", ".numbers", ".json", ".npy", ".npz", ".mat", ".nc", ".h5", ".rds", ".pkl", ".zip", ".pdf")
COMMENT = re.compile(r'"?(#(?!N/?A\b|DIV/0|VALUE!|NUM!|REF!|NULL!)|%|//)')
SPACED_NUMBERS = r" *[-+.\deE]+(?: +[-+.\deE]+)+ *"
TEXT = "string[pyarrow]"
COMMA_NUMBER = re.compile(r"[-+−]?\d+(,\d+)?([eE][-+]?\d+)?")


@dataclass
class Cells:
    """`rows` holds stripped text, indexed by line number; short rows are padded with ""."""

    rows: pd.DataFrame
    delimiter: str | None = None
    comments: list[str] = field(default_factory=list)  # those above the first row
    skipped: list[int] = field(default_factory=list)  # the line numbers of all comments


def suffix(path: Path) -> str:
    """The ending that tells the format, under any .gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def existing(path: str | Path) -> Path:
    """The path of a file that is there and not too large to read."""
    path = Path(path).expanduser()
    if path.is_dir() or not path.exists():
        raise InputError(f"{path} {'is a folder' if path.is_dir() else 'does not exist'}; give the path of a file.")
    _check_size(path, path.stat().st_size)
    return path


def _check_size(path: Path, size: int) -> None:
    if size > LARGEST_BYTES:
        raise InputError(f"{path.name} holds over {LARGEST_BYTES // 10**6} MB; save only the part that you need.")


@contextmanager
def reading(path: Path, form: str) -> Iterator[None]:
    """Turn whatever another library's parser raises on a damaged file into a message."""
    try:
        yield
    except InputError, MemoryError:
        raise
    except UnicodeError:
        raise InputError(
            f"{path.name} is not text in the expected encoding; save it as UTF-8, or name its encoding."
        ) from None
    except Exception as error:
        raise InputError(
            f"Cannot read {path.name} as {form} ({str(error)[:200]}); check it, or save it again."
        ) from error


def read_text(path: Path, encoding: str | None) -> str:
    """The file's text, with every kind of line ending as a newline."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    with reading(path, "text"), opener(path, "rt", encoding=encoding or "utf-8") as file:
        text = file.read(LARGEST_BYTES + 1)
    _check_size(path, len(text))
    # One form for accented letters, so that labels which look the same are the same.
    return unicodedata.normalize("NFC", text.removeprefix("\ufeff"))


def read_cells(path: Path, *, sheet: str | None, encoding: str | None, comma_numbers: bool) -> Cells:
    """The cells of a file. With `comma_numbers`, a line such as 1,5 may be one number."""
    if suffix(path) in UNREADABLE:
        raise InputError(
            f"{path.name}: {suffix(path)} files are not read here; save the table as CSV, xlsx or Parquet."
        )
    if suffix(path) in SPREADSHEETS:
        cells = Cells(_read_sheet(path, sheet))
    else:
        with reading(path, "a table"):
            cells = _split(read_text(path, encoding), comma_numbers)
    used = cells.rows != ""
    if not used.any(axis=None):
        raise InputError(f"{path.name} is empty; give a file with data in it.")
    cells.rows = cells.rows.loc[used.any(axis=1), used.any()]
    return cells


def _read_sheet(path: Path, sheet: str | None) -> pd.DataFrame:
    with reading(path, "a spreadsheet"):
        with zipfile.ZipFile(path) as archive:
            _check_size(path, sum(part.file_size for part in archive.infolist()))
        sheets = pd.read_excel(path, sheet_name=None, header=None, dtype=str, keep_default_na=False, engine="openpyxl")
    longest = max(map(len, sheets.values()))
    names = [name for name, rows in sheets.items() if (name == sheet if sheet else len(rows) > longest / 4)]
    if len(names) != 1 and longest:
        raise InputError(f"{path.name} has the sheets {', '.join(map(repr, sheets))}; name one of them as the sheet.")
    rows = (sheets[names[0]] if names else pd.DataFrame()).fillna("").astype(TEXT).apply(_trimmed)
    rows.index += 1
    return rows[~rows[0].str.match(r"# ")] if rows.size else rows


def _trimmed(column: pd.Series) -> pd.Series:
    """Without outer spaces, and with plain spaces for the no-break ones that come with pasted text."""
    return column.str.strip().str.replace("\u00a0", " ", regex=False)


def _split(text: str, comma_numbers: bool) -> Cells:
    lines = pd.Series(compute.split_pattern(pa.array([text], pa.large_string()), "\n").values, dtype=TEXT)
    lines.index += 1
    lines = lines[lines.str.strip() != ""]
    suspects = lines[lines.str.match(r'\s*"?[#%/]')]
    marked = {number: line for number, line in suspects.items() if COMMENT.match(line.lstrip())}
    if len(marked) == len(lines):
        return Cells(pd.DataFrame())
    delimiter, width = _choose_delimiter(lines.drop(list(marked)), comma_numbers)
    if delimiter not in (" ", None):
        # A row may begin with a label such as #12b; a comment has a space, or another number of fields.
        marked = {
            number: line
            for number, line in marked.items()
            if not (re.match(r'"?#[^\W\d]', line) and len(split_fields(line, delimiter)) == width)
        }
    lines = lines.drop(list(marked))
    comments = [line.strip().lstrip("#%/ ") for number, line in marked.items() if number < lines.index[0]]
    if delimiter == "\t" and (spaced := lines.str.fullmatch(SPACED_NUMBERS)).any():
        # Files that are separated by tabs often have the odd line with spaces instead.
        lines = lines.mask(spaced, lines.str.strip().str.replace(" +", "\t", regex=True))
    rows, numbers = _rows(lines, delimiter)
    return Cells(_columns(rows, len(text)).set_axis(numbers), delimiter, comments, list(marked))


def _rows(lines: pd.Series, delimiter: str | None) -> tuple[pa.Array, pd.Index]:
    """A list of fields for each row, and the line on which it starts. Arrow splits what has no quotes much faster."""
    if not lines.str.contains('"', regex=False).any():
        if delimiter != " ":
            return compute.split_pattern(pa.array(lines), delimiter or "\n"), lines.index
        bare = lines.str.replace(" #.*", "", regex=True).str.strip()
        return compute.utf8_split_whitespace(pa.array(bare)), lines.index
    if delimiter in (" ", None):
        return pa.array(tuple(split_fields(line, delimiter)) for line in lines.tolist()), lines.index
    listed, rows, starts = lines.tolist(), [], [0]
    reader = csv.reader((line + "\n" for line in listed), delimiter=delimiter, skipinitialspace=True)
    for row in reader:
        start, stop = starts[-1], reader.line_num
        # A quoted field may run over a few lines.
        if stop > start + 1 and (stop > start + 10 or "".join(listed[start:stop]).count('"') % 2):
            raise InputError(f"Line {lines.index[start]} opens a quotation mark that it does not close; close it.")
        rows.append(tuple(row))  # the garbage collector stops visiting tuples of text, but never lists
        starts.append(stop)
    return pa.array(rows), lines.index[starts[:-1]]


def _columns(rows: pa.Array, characters: int) -> pd.DataFrame:
    widths = np.asarray(compute.list_value_length(rows))
    if len(rows) * int(widths.max()) > 20 * characters:
        raise InputError(
            "The lines have very different numbers of fields, so this is not a table; give one row a line."
        )
    cells = _trimmed(pd.Series(compute.list_flatten(rows), dtype=TEXT)).array
    starts = np.cumsum(widths) - widths
    places = (np.where(column < widths, starts + column, -1) for column in range(widths.max()))
    return pd.DataFrame(dict(enumerate(cells.take(at, allow_fill=True, fill_value="") for at in places)))


def split_fields(line: str, delimiter: str | None) -> list[str]:
    """The fields of one line, in which quotes keep a field together."""
    if delimiter is None:
        return [line.strip().strip('"')]
    if delimiter != " ":
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    if '"' not in line:
        return line.partition(" #")[0].split()
    return [field[1] or field[2] or "" for field in re.finditer(r'"([^"]*)"|(?<= )#.*|(\S+)', line) if field.lastindex]


def header_in_comment(cells: Cells, width: int) -> list[str] | None:
    """The last comment above the rows, if it has a name for each column, as NumPy and SNAP write it."""
    for delimiter in (cells.delimiter or " ", ",") if cells.comments else ():
        if len(names := split_fields(cells.comments[-1], delimiter)) == width:
            return [name.strip() for name in names]
    return None


def _choose_delimiter(lines: pd.Series, comma_numbers: bool) -> tuple[str | None, int]:
    """The first delimiter that splits most lines, and their usual number of fields."""
    top, sample = lines.iloc[:1000].tolist(), lines.iloc[:: max(1, len(lines) // 200)].tolist()
    for delimiter in DELIMITERS:
        widths = Counter(len(split_fields(line, delimiter)) for line in sample)
        if widths[1] >= len(sample) / 2 + (len(sample) <= 2) / 2:
            continue
        if delimiter == "," and _commas_lie_in_fields(top, sample, comma_numbers):
            if _share(sample, COMMA_NUMBER) > 0.5:
                break
            continue
        if (
            delimiter == " "
            and _share(sample, re.compile(r"\d+[-/.]\d+[-/.]\d+ [\d:.+Z-]+|\d{1,3}( \d{3})+[.,]\d+")) > 0.5
        ):
            break
        del widths[1]
        return delimiter, widths.most_common(1)[0][0]
    return None, 1


def _commas_lie_in_fields(lines: list[str], sample: list[str], comma_numbers: bool) -> bool:
    """Whether commas are decimal marks, or belong to networkx's {...} attributes."""
    if _share(sample, re.compile(r"\S+ +\S+ +\{.*\}")) > 0.5:
        return True
    spaced = re.compile(rf"[-\d/.:]+(,\d+)?( +[\d:]+)?( +{COMMA_NUMBER.pattern})+")
    if _share(sample, spaced) > 0.5 and _share(sample, re.compile(r"\d+[-/.]\d+[-/.]\d+ +[\d:]+,.*")) <= 0.5:
        return True
    if not comma_numbers or _share(sample, COMMA_NUMBER) <= 0.5:
        return False
    first = next((number for number, line in enumerate(lines) if COMMA_NUMBER.fullmatch(line.strip())), 0)
    if first and len(split_fields(lines[first - 1], ",")) > 1:
        return False
    pairs = [line.strip().replace("−", "-").split(",") for line in lines[first : first + 200]]
    wholes = pd.Index([int(pair[0]) for pair in pairs if len(pair) == 2 and pair[0].lstrip("+-").isdigit()])
    if wholes.is_unique and (wholes.is_monotonic_increasing or wholes.is_monotonic_decreasing):
        return False
    if not first and not any(re.match(r"0\d", pair[-1]) for pair in pairs if len(pair) == 2):
        raise InputError(
            f"A line such as {lines[0].strip()} may be two columns or one number with a decimal comma; "
            "add a header line that names each column."
        )
    return True


def _share(lines: list[str], pattern: re.Pattern[str]) -> float:
    return sum(bool(pattern.fullmatch(line.strip())) for line in lines) / len(lines)
