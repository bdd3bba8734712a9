"""Splitting a text file or a spreadsheet into cells of text, before any cell is given a meaning."""

import csv
import gzip
import re
import unicodedata
import zipfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path

import pandas as pd

from tipwatch.core.errors import InputError

LARGEST_BYTES = 300_000_000
DELIMITERS = ("\t", ";", "|", ",", " ")
SPREADSHEETS = (".xlsx", ".xlsm")
UNREADABLE = (".xls", ".ods", ".numbers", ".json", ".npy", ".npz", ".mat", ".nc", ".h5", ".rds", ".pkl", ".zip", ".pdf")
COMMENT = re.compile(r'"?(#(?!N/?A\b|DIV/0|VALUE!|NUM!|REF!|NULL!)|%|//)')
SPACED_NUMBERS = re.compile(r" *[-+.\deE]+( +[-+.\deE]+)+ *")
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
    except (InputError, MemoryError):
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
    with reading(path, "text"), opener(path, "rt", encoding=encoding or "utf-8-sig") as file:
        text = file.read(LARGEST_BYTES + 1)
    _check_size(path, len(text))
    # One form for accented letters, so that labels which look the same are the same.
    return unicodedata.normalize("NFC", text)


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
    rows = (sheets[names[0]] if names else pd.DataFrame()).fillna("").apply(lambda column: column.str.strip())
    rows.index += 1
    return rows[~rows[0].str.match(r"# ")] if rows.size else rows


def _split(text: str, comma_numbers: bool) -> Cells:
    lines = text.split("\n")
    marked = {
        number for number, line in enumerate(lines) if line.lstrip()[:1] in '"#%/' and COMMENT.match(line.lstrip())
    }
    plain = [line for number, line in enumerate(lines) if number not in marked and line.strip()]
    if not plain:
        return Cells(pd.DataFrame())
    delimiter, width = _choose_delimiter(plain, comma_numbers)
    if delimiter not in (" ", None):
        # A row may begin with a label such as #12b; a comment has a space, or another number of fields.
        marked -= {
            n for n in marked if re.match(r'"?#[^\W\d]', lines[n]) and len(_fields(lines[n], delimiter)) == width
        }
    numbers = [number for number, line in enumerate(lines) if number not in marked and line.strip()]
    comments = [lines[number].strip().lstrip("#%/ ") for number in sorted(marked) if number < numbers[0]]
    kept = [lines[number] for number in numbers]
    if delimiter == "\t":
        # Files that are separated by tabs often have the odd line with spaces instead.
        kept = [re.sub(" +", "\t", line.strip()) if SPACED_NUMBERS.fullmatch(line) else line for line in kept]
    if delimiter in (" ", None):
        rows: list[Sequence[str]] = [tuple(_fields(line, delimiter)) for line in kept]
    else:
        rows, numbers = _delimited_rows(kept, numbers, delimiter)
    if len(rows) * max(map(len, rows)) > 20 * len(text):
        raise InputError(
            "The lines have very different numbers of fields, so this is not a table; give one row a line."
        )
    columns = dict(enumerate(zip_longest(*rows, fillvalue="")))
    table = pd.DataFrame(columns, index=pd.Index(numbers) + 1, dtype="string[pyarrow]")
    return Cells(table.apply(lambda column: column.str.strip()), delimiter, comments, [number + 1 for number in marked])


def _delimited_rows(lines: list[str], numbers: list[int], delimiter: str) -> tuple[list[Sequence[str]], list[int]]:
    """The rows, and the number of the line on which each starts: a quoted field may run over a few lines."""
    rows: list[Sequence[str]]
    rows, starts, reader = (
        [],
        [0],
        csv.reader((line + "\n" for line in lines), delimiter=delimiter, skipinitialspace=True),
    )
    for row in reader:
        start, stop = starts[-1], reader.line_num
        if stop > start + 1 and (stop > start + 10 or "".join(lines[start:stop]).count('"') % 2):
            raise InputError(f"Line {numbers[start] + 1} opens a quotation mark that it does not close; close it.")
        rows.append(tuple(row))  # the garbage collector stops visiting tuples of text, but never lists
        starts.append(stop)
    return rows, [numbers[start] for start in starts[:-1]]


def _fields(line: str, delimiter: str | None) -> list[str]:
    if delimiter is None:
        return [line.strip().strip('"')]
    if delimiter != " ":
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    line = line.partition(" #")[0]
    return [quoted or bare for quoted, bare in re.findall(r'"([^"]*)"|(\S+)', line)] if '"' in line else line.split()


def header_in_comment(cells: Cells, width: int) -> list[str] | None:
    """The last comment above the rows, if it has a name for each column, as NumPy and SNAP write it."""
    for delimiter in (cells.delimiter or " ", ",") if cells.comments else ():
        if len(names := _fields(cells.comments[-1], delimiter)) == width:
            return [name.strip() for name in names]
    return None


def _choose_delimiter(lines: list[str], comma_numbers: bool) -> tuple[str | None, int]:
    """The first delimiter that splits most lines, and their usual number of fields."""
    sample = lines[:: max(1, len(lines) // 200)]
    for delimiter in DELIMITERS:
        widths = Counter(len(_fields(line, delimiter)) for line in sample)
        if widths[1] >= len(sample) / 2 + (len(sample) <= 2) / 2:
            continue
        if delimiter == "," and _commas_lie_in_fields(lines, sample, comma_numbers):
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
    first = next(number for number, line in enumerate(lines) if COMMA_NUMBER.fullmatch(line.strip()))
    if first and len(_fields(lines[first - 1], ",")) > 1:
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
