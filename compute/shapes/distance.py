"""Exact distances from points to curves and surfaces, through a tree of bounding boxes.

The tree is complete and binary, stored as a heap: node n has the children 2n + 1 and 2n + 2, each
with half of its cells. Memory is linear in the cells plus the points.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray
from scipy.spatial import KDTree

from compute.shapes.mesh import Mesh, Points
from compute.shapes.vectors import Vector, cross, dot, minus, row_of, times

LEAF_CELLS = 4


class CellTree:
    """Finds the closest point of one mesh's triangles or segments. Build once, ask often."""

    def __init__(self, mesh: Mesh) -> None:
        if not len(mesh.cells):
            raise ValueError("A mesh without cells has no closest point.")
        self._order = KDTree(mesh.centres(), leafsize=LEAF_CELLS).indices
        self._corners = _in_space(mesh.points)[mesh.cells[self._order]]
        self._spans, self._boxes = _build(self._corners)

    def closest(self, points: Points) -> tuple[Points, NDArray[np.intp]]:
        """For each point, the closest one on the mesh and the number of the cell that holds it."""
        feet, cells = _search(self._corners, self._spans, self._boxes, _in_space(points))
        return feet[:, : points.shape[1]], self._order[cells]


def distances_to(mesh: Mesh, points: Points) -> NDArray[np.float64]:
    """From each point to the mesh, or to the landmark of the same number."""
    points = np.asarray(points, np.float64)
    feet = mesh.points if mesh.kind == "landmarks" else CellTree(mesh).closest(points)[0]
    return np.linalg.norm(points - feet, axis=1)


def mean_distance(a: Mesh, b: Mesh) -> float:
    """The mean distance from the vertices of each mesh to the other, averaged over both ways."""
    return float(distances_to(b, a.points).mean() + distances_to(a, b.points).mean()) / 2


def _in_space(points: Points) -> Points:
    padded = np.zeros((len(points), 3))
    padded[:, : points.shape[1]] = points
    return padded


@njit(nogil=True, cache=True)
def _build(corners: NDArray) -> tuple[NDArray, NDArray]:
    """Each node's span of cells (node, 2) and box (node, low or high, axis)."""
    leaves = 1
    while leaves * LEAF_CELLS < len(corners):
        leaves *= 2
    spans = np.zeros((2 * leaves - 1, 2), np.int64)
    spans[0, 1] = len(corners)
    for node in range(leaves - 1):
        middle = (spans[node, 0] + spans[node, 1]) // 2
        spans[2 * node + 1, 0], spans[2 * node + 1, 1] = spans[node, 0], middle
        spans[2 * node + 2, 0], spans[2 * node + 2, 1] = middle, spans[node, 1]
    boxes = np.empty((len(spans), 2, 3))
    for node in range(len(spans) - 1, -1, -1):
        for axis in range(3):
            if node < leaves - 1:
                low = min(boxes[2 * node + 1, 0, axis], boxes[2 * node + 2, 0, axis])
                high = max(boxes[2 * node + 1, 1, axis], boxes[2 * node + 2, 1, axis])
            else:
                low, high = np.inf, -np.inf
                for cell in range(spans[node, 0], spans[node, 1]):
                    for corner in range(corners.shape[1]):
                        value = corners[cell, corner, axis]
                        low, high = min(low, value), max(high, value)
            boxes[node, 0, axis], boxes[node, 1, axis] = low, high
    return spans, boxes


@njit(nogil=True, cache=True)
def _search(
    corners: NDArray, spans: NDArray, boxes: NDArray, points: NDArray
) -> tuple[NDArray, NDArray]:
    """Depth first, nearer child first, skipping each box that is farther than the best so far."""
    feet, cells = np.full((len(points), 3), np.nan), np.zeros(len(points), np.int64)
    nodes, gaps = np.empty(64, np.int64), np.empty(64)
    for p in range(len(points)):
        point = row_of(points, p)
        best, top = np.inf, 1
        nodes[0], gaps[0] = 0, 0.0
        while top:
            top -= 1
            node = nodes[top]
            if gaps[top] >= best:
                continue
            if node < len(spans) // 2:
                near, far = 2 * node + 1, 2 * node + 2
                near_gap, far_gap = _box_gap(boxes, near, point), _box_gap(boxes, far, point)
                if far_gap < near_gap:
                    near, far, near_gap, far_gap = far, near, far_gap, near_gap
                nodes[top], gaps[top], nodes[top + 1], gaps[top + 1] = far, far_gap, near, near_gap
                top += 2
                continue
            for cell in range(spans[node, 0], spans[node, 1]):
                step = _step_to_cell(corners, cell, point)
                if dot(step, step) < best:
                    best, cells[p] = dot(step, step), cell
                    for axis in range(3):
                        feet[p, axis] = point[axis] + step[axis]
    return feet, cells


@njit(nogil=True, cache=True)
def _box_gap(boxes: NDArray, node: int, point: Vector) -> float:
    """The squared distance from the point to the node's box."""
    total = 0.0
    for axis in range(3):
        gap = max(boxes[node, 0, axis] - point[axis], point[axis] - boxes[node, 1, axis], 0.0)
        total += gap * gap
    return total


@njit(nogil=True, cache=True)
def _step_to_cell(corners: NDArray, cell: int, point: Vector) -> Vector:
    """The shortest vector from the point to the cell. Corners are taken relative to the point."""
    a = minus((corners[cell, 0, 0], corners[cell, 0, 1], corners[cell, 0, 2]), point)
    b = minus((corners[cell, 1, 0], corners[cell, 1, 1], corners[cell, 1, 2]), point)
    if corners.shape[1] == 2:
        return _step_to_segment(a, b)
    c = minus((corners[cell, 2, 0], corners[cell, 2, 1], corners[cell, 2, 2]), point)
    ab, bc, ca = minus(b, a), minus(c, b), minus(a, c)
    normal = cross(ab, bc)
    inside = min(dot(normal, cross(a, ab)), dot(normal, cross(b, bc)), dot(normal, cross(c, ca)))
    # The normal of a sliver is rounding noise, and its edges cover it.
    if inside > 0 and dot(normal, normal) > 1e-20 * dot(ab, ab) * dot(bc, bc):
        return times(dot(normal, a) / dot(normal, normal), normal)
    best = _step_to_segment(a, b)
    for step in (_step_to_segment(b, c), _step_to_segment(c, a)):
        if dot(step, step) < dot(best, best):
            best = step
    return best


@njit(nogil=True, cache=True)
def _step_to_segment(a: Vector, b: Vector) -> Vector:
    edge = minus(b, a)
    squared = dot(edge, edge)
    t = min(max(-dot(a, edge) / squared, 0.0), 1.0) if squared > 0 else 0.0
    return minus(a, times(-t, edge))
