"""The network of `joint` in int8, for parsing. `network.py` is its plain twin."""

import numpy as np

from nmst.core.arrays import Array
from nmst.core.batch import Batch
from nmst.core.jit import kernel
from nmst.models.graph import Scores
from nmst.models.joint.config import JointConfig
from nmst.models.joint.network import DISTANCES, TABLE_WEIGHTS, lstm_names, role_columns
from nmst.models.joint.tagset import Tagset
from nmst.nn.activations import tanh
from nmst.nn.embed import sum_rows
from nmst.nn.norm import standardise
from nmst.nn.pairs import score_pairs
from nmst.nn.param import Params
from nmst.nn.quantised import QuantisedLinear, QuantisedLSTM, quantised_rows
from nmst.nn.simd.floats import Linear

_ZERO = np.float32(0)


class TunedNetwork:
    """Scores a batch. Each row is rounded and summed on its own, whatever else is there."""

    def __init__(self, config: JointConfig, params: Params, tagset: Tagset):
        p = {name: param.value for name, param in params.items()}
        self._tagset = tagset
        self._tables = {name: p[name] for name in TABLE_WEIGHTS if name in p}
        self._vectors = Linear(p["vector_projection"]) if "vector_projection" in p else None
        layers = [[p[name] for name in lstm_names(layer)] for layer in range(config.layers)]
        # The layer norm's gain and bias are folded into the first layer.
        Wx, Wh, b = layers[0]
        b = b + np.einsum("i,sig->sg", p["gain_bias"], Wx).ravel()
        layers[0] = [p["gain"][:, None] * Wx, Wh, b]
        self._encoder = QuantisedLSTM(layers)
        self._roles = {
            role: QuantisedLinear(p["roles"][:, span], p["roles_bias"][span])
            for role, span in role_columns(config).items()
        }
        self._arc_weights = p["arc_distances"], p["arc_output"]
        self._label_distances = p["label_distances"]
        self._labels = QuantisedLinear(p["labels"], p["labels_bias"])
        if len(tagset):
            self._tags = QuantisedLinear(sum_rows(p["tag_atoms"], tagset.atoms).T)

    def __call__(self, batch: Batch) -> Scores:
        inputs = self._inputs(batch.tables)
        encoded = self._encoder(inputs, batch["type"] % len(inputs), batch.offsets)
        roles = {role: project(*encoded) for role, project in self._roles.items()}
        arcs = score_pairs(
            roles["arc_dependent"], roles["arc_head"], *self._arc_weights,
            DISTANCES, batch.offsets, use_tanh=False,
        )  # fmt: skip
        dependents, governors = roles["label_dependent"], roles["label_head"]

        def labels(rows: Array, heads: Array) -> Array:
            roots = batch.roots[rows]
            features = np.empty((len(rows), 2, dependents.shape[1]), np.float32)
            _label_features(
                dependents, governors, self._label_distances,
                rows, roots + heads, DISTANCES.of(rows - roots, heads), features,
            )  # fmt: skip
            return self._labels(*quantised_rows(features.reshape(len(rows), -1)))

        if not len(self._tagset):
            return Scores(arcs, labels)
        tags = self._tags.argmax(*quantised_rows(roles["tag"]))
        return Scores(arcs, labels, self._tagset.strings(tags[batch.words]))

    def _inputs(self, tables: dict[str, Array]) -> Array:
        """A row for each word type."""
        X = None if self._vectors is None else self._vectors(tables["vectors"])
        for name, table in self._tables.items():
            embedded = sum_rows(table, tables[name])
            embedded *= TABLE_WEIGHTS[name]
            X = embedded if X is None else np.add(X, embedded, out=X)
        assert X is not None
        return standardise(X)[0]


@kernel
def _label_features(
    dependents: Array,
    heads: Array,
    distances: Array,
    rows: Array,
    head_rows: Array,
    buckets: Array,
    features: Array,
) -> None:
    for i in range(len(rows)):
        d, h, bucket = rows[i], head_rows[i], buckets[i]
        for k in range(features.shape[2]):
            z = dependents[d, k] + heads[h, k] + distances[bucket, k]
            features[i, 0, k] = z if z > _ZERO else _ZERO
        for k in range(features.shape[2]):
            features[i, 1, k] = tanh(dependents[d, k]) * tanh(heads[h, k])
