"""Finding what separates a text file's fields."""

import re
from collections import Counter

import pandas as pd

from tipwatch.files.refusals import Cure, ReadingError
from tipwatch.files.source.options import DELIMITERS

COMMA_NUMBER = re.compile(r"[-+−]?\d+(,\d+)?([eE][-+]?\d+)?")
DATE_AND_TIME = r"\d+[-/.]\d+[-/.]\d+ +[\d:.+Z-]+"
ONE_VALUE = re.compile(rf"{DATE_AND_TIME}|\d{{1,3}}( \d{{3}})+[.,]\d+")
SPACED_COMMA_NUMBERS = re.compile(rf"[-\d/.:]+(,\d+)?( +[\d:]+)?( +{COMMA_NUMBER.pattern})+")
# Two names, and then a weight with a decimal comma or networkx's dictionary.
SPACED_LINK = re.compile(r"\S+ +\S+ +\{.*\}|[^\s,]+ +[^\s,]+ +\d(?:\d{0,2},\d+)?")


def find_delimiter(text: str, comment: re.Pattern[str], *, decimal: str | None) -> str | None:
    """The first delimiter that splits most lines; None for a single column. A line such as 1,5 may be one number."""
    top = _uncommented(text[:50_000].split("\n")[:500], comment)
    sample = _uncommented(_spread_lines(text), comment)
    sample = [re.sub(r'"[^"]*"', "q", line) for line in sample or top]
    # Pages of prose may stand above a short table.
    numeric = [line for line in sample if sum(map(str.isdigit, line)) > sum(map(str.isalpha, line))]
    sample = numeric if len(numeric) >= max(3, len(sample) / 5) else sample
    for delimiter in DELIMITERS.values():
        splits = Counter(delimiter in (line.strip() if delimiter == " " else line) for line in sample)
        if splits[True] <= splits[False] - (0 < len(sample) <= 2):
            continue
        if delimiter == ",":
            if _mostly(sample, COMMA_NUMBER) and _is_one_column(top, decimal):
                return None
            spaced = _mostly(sample, SPACED_COMMA_NUMBERS) and not _mostly(sample, re.compile(f"{DATE_AND_TIME},.*"))
            if spaced or _mostly(sample, SPACED_LINK):
                continue
        return None if delimiter == " " and _mostly(sample, ONE_VALUE) else delimiter
    return None


def _uncommented(lines: list[str], comment: re.Pattern[str]) -> list[str]:
    """If nearly all are marked, the mark belongs to their labels."""
    lines = [line for line in lines if line.strip()]
    unmarked = [line for line in lines if not comment.match(line)]
    return unmarked or lines


def _spread_lines(text: str) -> list[str]:
    if len(text) < 50_000:
        lines = text.split("\n")
        return lines[:: 1 + 2 * (len(lines) // 400)]
    starts = sorted({text.rfind("\n", 0, offset) + 1 for offset in range(0, len(text), len(text) // 200)})
    return [text[start : start + 1000].partition("\n")[0] for start in starts]


def _is_one_column(lines: list[str], decimal: str | None) -> bool:
    """Whether lines such as 1,5 are numbers with a decimal comma."""
    if decimal is not None:
        return decimal == ","
    first = next((number for number, line in enumerate(lines) if COMMA_NUMBER.fullmatch(line.strip())), 0)
    if first and "," in lines[first - 1]:
        return False
    pairs = [line.strip().replace("−", "-").split(",") for line in lines[first : first + 200]]
    wholes = pd.Index([int(pair[0]) for pair in pairs if len(pair) == 2 and pair[0].lstrip("+-").isdigit()])
    if wholes.is_unique and (wholes.is_monotonic_increasing or wholes.is_monotonic_decreasing):
        return False
    if not first and not any(re.match(r"0\d", pair[-1]) for pair in pairs if len(pair) == 2):
        raise ReadingError(
            f"A line such as {lines[0].strip()} may be two columns or one number with a decimal comma",
            Cure("say that it is two columns", "delimiter", ","),
            Cure("one number", "decimal", ","),
        )
    return True


def _mostly(lines: list[str], pattern: re.Pattern[str]) -> bool:
    return 2 * sum(bool(pattern.fullmatch(line.strip())) for line in lines) > len(lines)
