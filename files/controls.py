"""The reading options, described once for the command line and the app. This imports nothing heavy."""

from typing import Literal, NamedTuple


class Option(NamedTuple):
    """One keyword of the readers. Left out, it is found from the file.

    Attributes:
        label: A short name for a control.
        kind: "switch" is off unless given, and "yes_no" may be either. "conditions" maps columns to values.
        help: One sentence.
        choices: Its values, where they do not depend on the file.
    """

    label: str
    kind: Literal["text", "whole", "number", "switch", "yes_no", "list", "conditions"]
    help: str
    choices: tuple[str, ...] = ()


TABLE_LAYOUTS = (
    *("pangaea", "behaviorspace", "ztree", "otree", "r", "year_by_month", "noaa", "wide", "row", "fixed_width"),
    "plain",
)
NETWORK_LAYOUTS = (
    *("matrix_market", "graphml", "gexf", "pajek", "ucinet", "gml", "matrix", "adjacency_list"),
    "edge_list",
)

_SHARED = {
    "member": Option("File in the archive", "text", "The file in a zip archive, if there are several."),
    "sheet": Option("Sheet", "text", "The workbook's sheet."),
    "table": Option("Table", "text", "The table's number or name, if the file or sheet holds several."),
    "header": Option("Header line", "whole", "The line that names the columns, from 1; 0 if none does."),
    "names": Option("Column names", "list", "The columns' names, in place of the file's."),
    "skip": Option("Lines to skip at the top", "whole", "How many lines to leave out at the top."),
    "skip_lines": Option("Other lines to skip", "list", "Other lines to leave out, as 22,40-45."),
    "comment": Option("Comment mark", "text", "What starts a comment, in place of #, % and //; or 'none'."),
    "delimiter": Option("Delimiter", "text", "What separates the fields: one character, 'tab' or 'space'."),
    "missing": Option("Missing codes", "list", "A number or word for a gap. With 'none', no other number is one."),
    "decimal": Option("Decimal mark", "text", "The decimal mark.", (".", ",")),
    "encoding": Option("Encoding", "text", "The text's encoding, such as cp1252, if not UTF-8."),
}
TABLE_OPTIONS = {
    "layout": Option("Layout", "text", "How the file is laid out.", TABLE_LAYOUTS),
    **_SHARED,
    "pad": Option("Pad short rows", "switch", "Take the fields that a short row lacks as gaps at its end."),
    "dayfirst": Option("Day first", "yes_no", "How to read 01/02/2024."),
}
SERIES_OPTIONS = {
    "column": Option("Column", "text", "The column of values, if there are several."),
    "time": Option("Time", "text", "The column of times, several as year+month, or 'none' to count rows."),
    "direction": Option("Direction", "text", "Backward if larger times are earlier.", ("forward", "backward")),
    "serial_dates": Option("Serial dates", "yes_no", "Whether the times are a spreadsheet's count of days."),
    "group": Option("Group", "list", "A column that tells a long table's series apart."),
    "where": Option("Rows", "conditions", "Keep the rows that have this value in this column."),
    **TABLE_OPTIONS,
}
NETWORK_OPTIONS = {
    "directed": Option("Directed", "switch", "Take a network file's links as arcs, from the first node to the second."),
    "undirected": Option("Undirected", "switch", "Take a network file's arcs as mutual links."),
    "ends": Option("Columns of nodes", "list", "The two columns of nodes in a table of links."),
    "weight": Option("Weight", "text", "The column or attribute that holds the links' weights, or 'none'."),
    "fill_weight": Option("Missing weights", "number", "The weight of links that have none; 0 leaves them out."),
    "repeats": Option(
        "Repeated links", "text", "How a repeated link's weights combine.", ("sum", "mean", "max", "first", "last")
    ),
    "layout": Option("Layout", "text", "How the network file is laid out.", NETWORK_LAYOUTS),
    **_SHARED,
}
