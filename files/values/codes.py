"""Numbers that stand for a missing value: those that a file declares, and those that only look like one."""

import re
from collections.abc import Iterable

import numpy as np

# Far outside all other values, these cannot be measurements.
WELL_KNOWN = (-99, -99.9, -99.99, -999, -999.9, -999.99, -9999, -99999, 999, 999.9, 9999, 99999)
CODE_LIKE = re.compile(
    r"-1|-[6-9]|-0\.99+|-?9{2,}(\.9+)?|-?9\.9+|-?([6-8])\2+(\.\2+)?|-?99+[78]|-?3276[78]|65535|-?214748364[78]|.*e\+[2-9]\d+"
)
SAYS_MISSING = r"(?:missing|no[ _-]?data|fill[ _]?value|bad[ _]flag|undef)"
_NUMBER = r"(?<![\w.-])[-+]?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?(?![\w%-]|\.\d)"
# As in "Missing value: -9.99" or "missing_value_code = 0", but not "Missing years: 1958" or "Missing values: 3".
DECLARATION = re.compile(
    rf"(?i)\W*(?:{SAYS_MISSING}|missing[ _-]?(?:value|data))[ _-]?(?:code|flag|indicator|value)s?\W*?({_NUMBER})\W*"
)
FEWEST_TO_JUDGE, MANY_DISTINCT, MOST_JUDGED = 5, 20, 1000


def declared(remarks: Iterable[str]) -> list[float]:
    """The codes that a file's remarks give for a missing value."""
    codes = []
    for remark in (remark.replace("−", "-") for remark in remarks if re.search(SAYS_MISSING, remark, re.IGNORECASE)):
        if (stated := DECLARATION.fullmatch(remark)) and not re.search(r"(?i)missing values\W+\d", remark):
            codes.append(float(stated[1]))
        else:
            # In a sentence, a count such as "88 missing days" is no code.
            numbers = map(float, re.findall(_NUMBER, remark))
            codes += [number for number in numbers if looks_like_code(number) and not 0 < number < 999]
    return list(dict.fromkeys(codes))


def looks_like_code(number: float) -> bool:
    """Whether people use this number, such as -1, -9.99 or 888, for a missing value."""
    return bool(CODE_LIKE.fullmatch(f"{number:.10g}"))


def undeclared(numbers: np.ndarray) -> tuple[list[float], list[float]]:
    """The column's extreme values that are surely codes, and those that may be."""
    ends = np.fmin.reduce(numbers, initial=np.inf), np.fmax.reduce(numbers, initial=-np.inf)
    if ends[0] < 0 < ends[1] and not looks_like_code(ends[0]):
        # Any number may be a code if it is the only negative one, comes again and again, and lies apart.
        negative = numbers[numbers < 0]
        if (
            len(negative) > 2
            and (negative == ends[0]).all()
            and len(rest := np.unique(numbers[numbers >= 0])) > MANY_DISTINCT
        ):
            return [], [float(ends[0])] * bool(rest[0] - ends[0] > np.ptp(rest) / 4)
    if not any(map(looks_like_code, ends)):
        return [], []
    distinct = np.unique(numbers[~np.isnan(numbers)])
    if len(distinct) > MOST_JUDGED:
        # Only the ends matter, and roughly how the rest is spread.
        distinct = np.unique([*distinct[:20], *distinct[:: len(distinct) // MOST_JUDGED], *distinct[-20:]])
    distinct = distinct.tolist()
    outer = []
    for end in (0, -1):
        while len(distinct) > 1 and looks_like_code(distinct[end]):
            outer.append(distinct.pop(end))
    # Codes lie apart. Whole numbers that run on from the others, as -8 and -9 after -7, are values.
    step = max(np.diff(distinct), default=0)
    for code in sorted(outer, key=lambda code: max(distinct[0] - code, code - distinct[-1])):
        if code * distinct[0] > 0 and max(distinct[0] - code, code - distinct[-1]) <= step:
            outer.remove(code)
            distinct.insert(0 if code < distinct[0] else len(distinct), code)
    low, high = distinct[0], distinct[-1]
    sure, suspected = [], []
    for code in outer:
        distance, only_negative = max(low - code, code - high), code < 0 <= low
        if code in WELL_KNOWN and (only_negative or distance > (1 if code < 0 else 3) * (high - low)):
            sure.append(code)
        elif (len(distinct) >= FEWEST_TO_JUDGE and distance > (high - low) / 2) or (
            only_negative and len(distinct) > (MANY_DISTINCT if np.sum(numbers == code) < 3 else FEWEST_TO_JUDGE)
        ):
            suspected.append(code)
    return sure, suspected
