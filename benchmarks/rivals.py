"""The same sums and the same objective in PyTorch and KeOps, with automatic differentiation."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor


def lazy_pairs(x: Tensor, y: Tensor) -> tuple[Any, Any]:
    from pykeops.torch import LazyTensor

    return LazyTensor(x[:, None].contiguous()), LazyTensor(y[None].contiguous())


def keops_sums(points: Tensor, vectors: Tensor) -> dict[str, Callable[[], Tensor]]:
    """The formulas of `compute.kernels.formulas`, by name, with their terms side by side."""
    (x, y), (a, b) = lazy_pairs(points, points), lazy_pairs(vectors, vectors)
    k = (-x.sqdist(y)).exp()
    terms = {
        "convolution": k * b,
        "current": k * b.concat((x - y) * (a | b)),
        "varifold": (k * (a | b)) * b.concat((x - y) * (a | b)),
    }
    return {name: lambda term=term: term.sum(1) for name, term in terms.items()}


class Torch:
    """Matrices of pairs, by matrix products. Lengths are in kernel widths."""

    def kernel(self, x: Tensor, y: Tensor) -> Any:
        return torch.exp(2 * x @ y.T - (x * x).sum(1, keepdim=True) - (y * y).sum(1))

    def products(self, a: Tensor, b: Tensor) -> Any:
        return a @ b.T


class KeOps(Torch):
    """The same, with no matrix ever stored."""

    def kernel(self, x: Tensor, y: Tensor) -> Any:
        rows, columns = lazy_pairs(x, y)
        return (-rows.sqdist(columns)).exp()

    def products(self, a: Tensor, b: Tensor) -> Any:
        rows, columns = lazy_pairs(a, b)
        return rows | columns


class Atlas:
    """The objective of a problem of one surface, compared as varifolds, under Euler steps."""

    def __init__(self, problem: Any, momenta: Any, steps: int, sums: Torch, device: str) -> None:
        ((name, template),), centre = problem.template.items(), problem.control_points.mean(axis=0)
        attachment, width = problem.attachments[name], problem.width

        def scaled(lengths: Any) -> Tensor:
            return torch.tensor(lengths / width, dtype=torch.float32, device=device)

        def cells(mesh: Any) -> Tensor:
            return torch.tensor(mesh.cells, dtype=torch.int64, device=device)

        self._sums, self._steps, self._cells = sums, steps, cells(template)
        self._zoom, self._weight = width / attachment.width, (width / attachment.noise) ** 2
        unknowns = template.points - centre, problem.control_points - centre, momenta
        self.unknowns = [scaled(each).requires_grad_() for each in unknowns]
        meshes = [target[name] for target in problem.targets]
        self._targets = [self._diracs(scaled(m.points - centre), cells(m)) for m in meshes]
        self._norms = [self._product(target, target) for target in self._targets]

    def evaluate(self) -> float:
        """The objective in the frame. Subjects take turns, so that their matrices fit."""
        (template, control_points, momenta), values = self.unknowns, []
        template.grad = control_points.grad = momenta.grad = None
        for subject, (target, norm) in enumerate(zip(self._targets, self._norms, strict=True)):
            value = self._subject(template, control_points, momenta[subject], target, norm)
            value.backward()
            values.append(value.detach())
        return float(sum(values))

    def _subject(self, x: Tensor, c: Tensor, alpha: Tensor, target: Any, norm: Tensor) -> Tensor:
        small, h = Torch(), 1 / self._steps  # among control points, matrices beat KeOps
        regularity = (alpha * (small.kernel(c, c) @ alpha)).sum()
        for _ in range(self._steps):
            kernel, x = small.kernel(c, c), x + h * (self._sums.kernel(x, c) @ alpha)
            weights = kernel * small.products(alpha, alpha)
            force = 2 * (c * weights.sum(1, keepdim=True) - weights @ c)
            c, alpha = c + h * (kernel @ alpha), alpha + h * force
        fit = self._diracs(x, self._cells)
        squared = self._product(fit, fit) - 2 * self._product(fit, target) + norm
        return self._weight * squared + regularity

    def _diracs(self, points: Tensor, cells: Tensor) -> tuple[Tensor, Tensor]:
        a, b, c = points[cells].unbind(1)
        normals = torch.linalg.cross(b - a, c - a) / 2
        return (a + b + c) * (self._zoom / 3), normals / normals.norm(dim=1, keepdim=True).sqrt()

    def _product(self, s: tuple[Tensor, Tensor], t: tuple[Tensor, Tensor]) -> Tensor:
        terms = self._sums.kernel(s[0], t[0]) * self._sums.products(s[1], t[1]) ** 2
        return terms.sum(1).sum(dtype=torch.float64)
