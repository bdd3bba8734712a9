"""Tables from the PANGAEA and NOAA data archives. The missing codes that they declare are found as in any table."""

import re

from tipwatch.files.refusals import Cure, ReadingError
from tipwatch.files.source.opening import Source
from tipwatch.files.tables import plain
from tipwatch.files.tables.table import Table


def is_pangaea(source: Source) -> bool:
    """The description stands between /* and */."""
    return source.top_lines[0].lstrip('"').startswith("/*")


def read_pangaea(source: Source) -> Table:
    """The header follows the description."""
    end = re.search(r'(?m)^"?\*/|\*/[ \t]*$', source.text)
    if not end:
        cause = f"{source.name} has no description that ends in */, as PANGAEA writes it"
        raise ReadingError(cause, Cure("read it as a plain table", "layout", "plain"))
    description = source.text.count("\n", 0, end.start()) + 1
    header = True if source.options.header is None else source.options.header
    return plain.read(source.with_options(skip=max(description, source.options.lines_above), header=header))


def is_noaa(source: Source) -> bool:
    """Its comments name the agency."""
    return any(line.startswith("#") and "NOAA" in line for line in source.top_lines[:40])
