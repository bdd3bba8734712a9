"""Sample entropy: how seldom two stretches that match for two points match at the third too."""

import numpy as np

from tipwatch.core.compiling import compiled

# Values match if they lie within this share of the window's standard deviation.
TOLERANCE = 0.2


@compiled(error_model="numpy")
def sample_entropy(row: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """The entropy of each window; infinite or NaN if nothing matches.

    The stretches are kept in order of their first value, so only the tenth or so that match there are compared.
    """
    entropies, order = np.empty(len(starts)), np.empty(len(row), np.int64)
    first, second, third = np.empty(len(row)), np.empty(len(row)), np.empty(len(row))
    held = added = 0
    for window in range(len(starts)):
        start, stop, staying = starts[window], stops[window], 0
        for place in range(held):
            order[staying] = order[place]
            staying += order[place] >= start
        held = staying
        for point in range(max(added, start), stop - 2):
            place = held
            while place and row[order[place - 1]] > row[point]:
                order[place] = order[place - 1]
                place -= 1
            order[place], held = point, held + 1
        added, reach = stop - 2, TOLERANCE * row[start:stop].std()
        for place in range(held):
            first[place], second[place], third[place] = row[order[place]], row[order[place] + 1], row[order[place] + 2]
        pairs = triples = end = 0
        for place in range(held):
            while end < held and first[end] - first[place] <= reach:
                end += 1
            seconds, thirds = second[place:end], third[place:end]
            for other in range(1, len(seconds)):
                matches = abs(seconds[other] - seconds[0]) <= reach
                pairs += matches
                triples += matches & (abs(thirds[other] - thirds[0]) <= reach)
        entropies[window] = np.log(pairs / triples)
    return entropies
