"""A terrain as triangles, for a simulator to draw and to collide with."""

import math

import numpy as np
from scipy.ndimage import zoom

from reflex_supervisor.core.terrain import Terrain

MOST_NODES = 160_000  # a finer grid is thinned, as Gazebo loads large meshes slowly
FINE_ENOUGH_M = 5.0  # a coarser cell is divided, as two triangles stray from its bilinear surface
_STL_TRIANGLE = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("unused", "<u2")])


class TerrainMesh:
    """Each cell is cut from south-west to north-east. Voids sink to the lowest ground."""

    def __init__(self, terrain: Terrain) -> None:
        grid = terrain.grid().astype(float)
        stride = min(math.ceil(math.sqrt(grid.size / MOST_NODES)), min(grid.shape) - 1)
        self.lowest_m = float(np.nanmin(grid))
        self._heights = np.nan_to_num(grid[::stride, ::stride], nan=self.lowest_m)
        parts = max(1, min(math.ceil(terrain.spacing / FINE_ENOUGH_M), math.isqrt(MOST_NODES // grid.size)))
        self._heights = zoom(
            self._heights, [((size - 1) * parts + 1) / size for size in self._heights.shape], order=1, mode="nearest"
        )
        self._corner, self._spacing = np.array(terrain.corner), stride * terrain.spacing / parts

    def height_at(self, x: float, y: float) -> float:
        last = np.array(self._heights.shape[::-1]) - 1
        place = np.clip(((x, y) - self._corner) / self._spacing, 0, last)
        column, row = cell = np.minimum(place.astype(int), last - 1)
        (south_west, south_east), (north_west, north_east) = self._heights[row : row + 2, column : column + 2]
        east, north = place - cell
        between = south_east if east > north else north_west
        return float(south_west + max(east, north) * (between - south_west) + min(east, north) * (north_east - between))

    def stl(self) -> bytes:
        rows, columns = np.indices(self._heights.shape) * self._spacing
        nodes = np.dstack([self._corner[0] + columns, self._corner[1] + rows, self._heights])
        south_west, south_east, north_west, north_east = nodes[:-1, :-1], nodes[:-1, 1:], nodes[1:, :-1], nodes[1:, 1:]
        halves = [south_west, south_east, north_east, south_west, north_east, north_west]
        corners = np.stack(halves, axis=2).reshape(-1, 3, 3)
        normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
        triangles = np.zeros(len(corners), _STL_TRIANGLE)
        triangles["corners"], triangles["normal"] = corners, normals / np.linalg.norm(normals, axis=1, keepdims=True)
        return b"terrain".ljust(80) + len(triangles).to_bytes(4, "little") + triangles.tobytes()
