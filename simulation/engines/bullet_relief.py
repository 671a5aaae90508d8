"""Stairs and rough ground as shapes to look at. For speed, rough ground is drawn only near the robot."""

from functools import partial

import numpy as np

from ...core.arrays import Array
from ..terrain import Ground
from .bullet_body import pb

_REACH = 7  # of the robot's height
_MOST_CELLS = 36  # to each side
_STAIR_COLOURS = ((0.80, 0.83, 0.88, 1), (0.90, 0.92, 0.95, 1))
_ROUGH_COLOUR = (0.86, 0.82, 0.74, 1)


class Relief:
    def __init__(self, client: int, ground: Ground, size_m: float) -> None:
        self._client, self._ground = client, ground
        self._shape = partial(pb.createVisualShape, specularColor=(0, 0, 0), physicsClientId=client)
        self._cells = min(round(_REACH * size_m / ground.grid_m), _MOST_CELLS)
        self._patch: tuple[Array, int] | None = None  # its middle cell, and its body
        for index, (centre, half) in enumerate(ground.blocks):
            self._add(self._shape(pb.GEOM_BOX, halfExtents=half, rgbaColor=_STAIR_COLOURS[index % 2]), centre)

    def _add(self, shape: int, position: Array) -> int:
        return pb.createMultiBody(0, -1, shape, position, physicsClientId=self._client)

    def follow(self, position_m: Array) -> None:
        heights, grid_m = self._ground.heights, self._ground.grid_m
        if heights is None:
            return
        last = len(heights) - 1
        cell = np.clip(np.round(position_m / grid_m + last / 2), 0, last).astype(int)
        if self._patch:
            if abs(cell - self._patch[0]).max() < self._cells / 3:
                return
            pb.removeBody(self._patch[1], self._client)
        x, y = np.meshgrid(
            *(np.arange(max(each - self._cells, 0), min(each + self._cells, last) + 1) for each in cell)
        )
        points = np.dstack([(x - last / 2) * grid_m, (y - last / 2) * grid_m, heights[y, x]])
        a, b, c, d = points[:-1, :-1], points[:-1, 1:], points[1:, :-1], points[1:, 1:]
        corners = np.stack([a, b, c, d, c, b], axis=2).reshape(-1, 3, 3)
        # Steeper than life, or the shading would hardly show the bumps.
        normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]) * (2, 2, 1)
        normals = (normals / np.linalg.norm(normals, axis=1, keepdims=True)).repeat(3, axis=0)
        vertices = corners.reshape(-1, 3).tolist()
        mesh = self._shape(
            pb.GEOM_MESH,
            vertices=vertices,
            indices=list(range(len(vertices))),
            normals=normals.tolist(),
            rgbaColor=_ROUGH_COLOUR,
        )
        self._patch = cell, self._add(mesh, np.zeros(3))
