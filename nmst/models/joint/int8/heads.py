"""From an encoder's activations to scores. `joint/heads.py` does the same in floats."""

from collections.abc import Callable

from nmst.core.arrays import Array
from nmst.core.batch import Batch
from nmst.decoding.graph import Scores
from nmst.models.joint.heads import DISTANCES, Heads
from nmst.models.joint.int8.arcs import ArcScorer
from nmst.models.joint.int8.labels import Labeller
from nmst.models.joint.int8.matches import DotProductScorer
from nmst.models.joint.int8.tags import Tagger
from nmst.nn.embed import sum_rows
from nmst.nn.param import Table
from nmst.nn.simd.int8 import Activations, Affine


class Int8Heads:
    def __init__(self, plain: Heads, adapt_layer: Callable[[Array, Array], Affine]):
        p = {name: w.value for name, w in plain.params.items() if not isinstance(w, Table)}
        self._tagset = plain.tagset
        W, bias = adapt_layer(p["roles"], p["roles_bias"])
        roles = {role: (W[:, at], bias[at]) for role, at in plain.role_columns().items()}
        self._arcs = ArcScorer(
            roles["arc_dependent"], roles["arc_head"], p["arc_distances"], p["arc_output"]
        )
        self._matches = None
        if plain.config.match_size():
            self._matches = DotProductScorer(roles["match_dependent"], roles["match_head"])
        self._labels = Labeller(
            roles["label_dependent"], roles["label_head"], p["label_distances"],
            (p["labels"], p["labels_bias"]),
        )  # fmt: skip
        if len(self._tagset):
            self._tags = Tagger(roles["tag"], sum_rows(p["tag_atoms"], self._tagset.atoms).T)

    def __call__(self, encoded: Activations, batch: Batch) -> Scores:
        def labels(rows: Array, heads: Array) -> Array:
            roots = batch.roots[rows]
            return self._labels(encoded, rows, roots + heads, DISTANCES.of(rows - roots, heads))

        tags = self._tagset.strings(self._tags(encoded)[batch.words]) if len(self._tagset) else {}
        arcs = self._arcs(encoded, batch.offsets)
        if self._matches:
            self._matches.add(encoded, batch.offsets, arcs)
        return Scores(arcs, labels, tags)
