"""Models and networks in the kernels' forms, kept for the next clip that is read with them."""

from collections.abc import Callable
from typing import Any, TypeVar

from htkwrap.engines.builtin.gaussians import Gaussians
from htkwrap.engines.builtin.graph import Spellings, Topology
from htkwrap.engines.builtin.search_space import SearchSpace, compile_network
from htkwrap.hmm.lexicon import Lexicon
from htkwrap.hmm.models import ModelSet
from htkwrap.language.network import Network

Value = TypeVar("Value")
_MOST_KEPT = 12
"""Tuning takes one set of Gaussians, and a network for each of about ten scales and penalties."""


class Prepared:
    """A small cache keyed by the ``id`` of its inputs. It makes models read-only, so that no edit goes unseen."""

    def __init__(self) -> None:
        self._kept: dict[tuple[object, ...], tuple[object, Any]] = {}

    def __reduce__(self) -> tuple[type, tuple[()]]:
        """A copy starts empty, since identities don't carry over."""
        return Prepared, ()

    def gaussians(self, models: ModelSet) -> Gaussians:
        gaussians = self._once(lambda: Gaussians.of(models), (models.weights, models.means, models.variances))
        for array in models.weights, models.means, models.variances, models.transitions:
            array.flags.writeable = False
        return gaussians

    def search_space(
        self, models: ModelSet, pool_size: int, lexicon: Lexicon, network: Network, scale: float, penalty: float
    ) -> SearchSpace:
        def make() -> SearchSpace:
            return compile_network(Topology.of(models), pool_size, Spellings.of(lexicon), network, scale, penalty)

        return self._once(make, (models, lexicon, network), pool_size, scale, penalty)

    def _once(self, make: Callable[[], Value], inputs: tuple[object, ...], *numbers: float) -> Value:
        """Keeping the ``inputs`` stops other objects from getting their identities."""
        key = (*map(id, inputs), *numbers)
        found = self._kept.pop(key, None) or (inputs, make())
        self._kept = dict([*self._kept.items(), (key, found)][-_MOST_KEPT:])
        return found[1]
