"""The leading groups' own pictures, one above the other."""

from typing import TYPE_CHECKING

from matplotlib.figure import Figure

from gpumine.results.plots import canvas

if TYPE_CHECKING:
    from gpumine.results.groups import GroupResults

_GROUPS, _ROWS = 4, 5


def draw(result: "GroupResults", groups: int = _GROUPS, **options: object) -> Figure:
    parts = {group: result.of(group) for group in result.leading(groups)}
    if next(iter(parts.values())).picture not in ("periods", "cycles"):
        options.setdefault("top", _ROWS)
    heights = [part.plot(**options).get_figheight() for part in parts.values()]
    figure = Figure((canvas.WIDTH, sum(heights)), layout="constrained")
    places = figure.subfigures(len(parts), squeeze=False, height_ratios=heights).ravel()
    for place, (group, part) in zip(places, parts.items(), strict=True):
        with canvas.drawing_in(place, canvas.label(group, 30, 1)):
            part.plot(**options)
    return figure
