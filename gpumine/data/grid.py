"""The cells that a track's positions fall in."""

import re
from dataclasses import dataclass

from gpumine.errors import OptionError


@dataclass(frozen=True)
class Grid:
    """`size` by `size` equal cells over a track's bounding box. `r2c5` is the third row from the
    south and the sixth column from the west. A box that crosses the antimeridian has an `east` above 180."""

    size: int
    south: float
    west: float
    north: float
    east: float

    def bounds(self, cell: str) -> tuple[float, float, float, float]:
        """Give a cell's south, west, north and east edges, in degrees."""
        place = re.fullmatch(r"r(\d+)c(\d+)", cell)
        if not place or max(int(place[1]), int(place[2])) >= self.size:
            raise OptionError(f"{cell!r} isn't a cell of this {self.size} by {self.size} grid")
        height, width = (self.north - self.south) / self.size, (self.east - self.west) / self.size
        south, west = self.south + int(place[1]) * height, self.west + int(place[2]) * width
        west -= 360 * (west >= 180)
        return south, west, south + height, west + width

    def centre(self, cell: str) -> tuple[float, float]:
        """Give a cell's latitude and longitude."""
        south, west, north, east = self.bounds(cell)
        middle = (west + east) / 2
        return (south + north) / 2, middle - 360 * (middle > 180)
