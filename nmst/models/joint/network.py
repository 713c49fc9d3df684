"""The float network of `joint`: what training runs, and the reference for the tuned path."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from nmst.core.arrays import Array
from nmst.core.batch import Batch
from nmst.models.joint.config import JointConfig
from nmst.nn.dense import affine, dropout
from nmst.nn.embed import embed, sum_by_index
from nmst.nn.norm import layer_norm
from nmst.nn.packing import pack_sequences
from nmst.nn.pairs import Buckets, pair_mlp
from nmst.nn.param import Backprop, Params
from nmst.nn.recurrent import bilstm

DISTANCES = Buckets((1, 2, 3, 4, 5, 6, 7, 8, 11, 16, 23, 32, 48))
TABLE_WEIGHTS = {"words": 1.0, "subwords": 0.5, "input_tags": 1.0}
# What the encoder's output is projected to.
ROLES = ("arc_dependent", "arc_head", "label_dependent", "label_head", "tag")


def lstm_names(layer: int) -> list[str]:
    return [f"lstm{layer}_{name}" for name in ("input", "hidden", "bias")]


def role_columns(config: JointConfig) -> dict[str, slice]:
    widths = [config.arc_width] * 2 + [config.label_width] * 2 + [config.tag_width]
    ends = np.cumsum(widths).tolist()
    return {role: slice(ends[i] - widths[i], ends[i]) for i, role in enumerate(ROLES)}


@dataclass(frozen=True, eq=False)
class Network:
    """Each method gives an output and its backward pass. Without `rng`, nothing is dropped."""

    config: JointConfig
    params: Params
    rng: np.random.Generator | None = None

    def roles(self, batch: Batch) -> tuple[dict[str, Array], Callable[[dict[str, Array]], None]]:
        """A vector for each row in each of its ROLES, and as the "first_layer" leaves it."""
        X, back_inputs = self._inputs(batch)
        Y, first_layer, back_encoder = self._encode(X, batch.offsets)
        Z, back_projection = affine(self.params["roles"], self.params["roles_bias"], Y)
        columns = role_columns(self.config)

        def backprop(d_roles: dict[str, Array]) -> None:
            dZ = np.zeros_like(Z)
            for role, span in columns.items():
                dZ[:, span] = d_roles.get(role, 0)
            back_inputs(back_encoder(back_projection(dZ), d_roles.get("first_layer")))

        roles = {role: Z[:, span] for role, span in columns.items()}
        return roles | {"first_layer": first_layer}, backprop

    def arcs(
        self, roles: dict[str, Array], batch: Batch
    ) -> tuple[Array, Callable[[Array], dict[str, Array]]]:
        scores, back = pair_mlp(
            self.params["arc_distances"], self.params["arc_output"],
            roles["arc_dependent"], roles["arc_head"], DISTANCES, batch.offsets, use_tanh=False,
        )  # fmt: skip
        return scores, lambda d: dict(zip(("arc_dependent", "arc_head"), back(d), strict=True))

    def labels(
        self, roles: dict[str, Array], batch: Batch, rows: Array, heads: Array
    ) -> tuple[Array, Callable[[Array], dict[str, Array]]]:
        """Scores (N, L) for the arcs from sentence-local `heads` to `rows`."""
        p, roots = self.params, batch.roots[rows]
        dependent, head = roles["label_dependent"][rows], roles["label_head"][roots + heads]
        buckets = DISTANCES.of(rows - roots, heads)
        added = np.maximum(dependent + head + p["label_distances"].value[buckets], 0)
        dependent, head = np.tanh(dependent), np.tanh(head)
        scores, back = affine(p["labels"], p["labels_bias"], np.hstack([added, dependent * head]))

        def backprop(d_scores: Array) -> dict[str, Array]:
            d_added, d_product = np.hsplit(back(d_scores), 2)
            d_added = d_added * (added > 0)
            p["label_distances"].grad += sum_by_index(d_added, buckets, DISTANCES.count)
            d_dependent = d_added + d_product * head * (1 - dependent * dependent)
            d_head = d_added + d_product * dependent * (1 - head * head)
            return {
                "label_dependent": sum_by_index(d_dependent, rows, batch.rows),
                "label_head": sum_by_index(d_head, roots + heads, batch.rows),
            }

        return scores, backprop

    def tags(
        self, roles: dict[str, Array], atoms: Array
    ) -> tuple[Array, Callable[[Array], dict[str, Array]]]:
        """Scores (R, C) for the tags made of these atoms."""
        by_tag, back_atoms = embed(self.params["tag_atoms"], atoms)
        hidden = roles["tag"]

        def backprop(d_scores: Array) -> dict[str, Array]:
            back_atoms(d_scores.T @ hidden)
            return {"tag": d_scores @ by_tag}

        return hidden @ by_tag.T, backprop

    def _inputs(self, batch: Batch) -> tuple[Array, Callable[[Array], None]]:
        p, types = self.params, batch["type"]
        X = np.zeros((batch.rows, self.config.width), p["gain"].value.dtype)
        backs = {}
        for table, weight in TABLE_WEIGHTS.items():
            if table in p:
                ids = self._drop_ids(table, batch.tables[table][types], batch)
                embedded, backs[table] = embed(p[table], ids)
                X += weight * embedded
        if "vector_projection" in p:
            vectors, _ = self._dropout(batch.tables["vectors"][types], self.config.vector_dropout)
            X += vectors @ p["vector_projection"].value
        Y, back_norm = layer_norm(p["gain"], p["gain_bias"], X)

        def backprop(dY: Array) -> None:
            dX = back_norm(dY)
            for table, back in backs.items():
                back(TABLE_WEIGHTS[table] * dX)
            if "vector_projection" in p:
                p["vector_projection"].grad += vectors.T @ dX

        return Y, backprop

    def _encode(
        self, X: Array, offsets: Array
    ) -> tuple[Array, Array, Callable[[Array, Array | None], Array]]:
        """The last layer's output and the first's. Every layer but the first adds to its input."""
        packing = pack_sequences(offsets[:-1], np.diff(offsets))
        X, back_first_dropout = self._dropout(X, self.config.input_dropout)
        drop_weights = partial(self._dropout, rate=self.config.recurrent_dropout)
        backs = []
        for layer in range(self.config.layers):
            Wx, Wh, b = (self.params[name] for name in lstm_names(layer))
            Y, back_lstm = bilstm(Wx, Wh, b, X, packing, drop_weights)
            if not layer:
                first_layer = Y
            X, back_dropout = self._dropout(X + Y if layer else Y, self.config.dropout)
            backs.append((layer, back_lstm, back_dropout))

        def backprop(dX: Array, d_first_layer: Array | None) -> Array:
            for layer, back_lstm, back_dropout in reversed(backs):
                dY = back_dropout(dX)
                dX = back_lstm(dY if layer or d_first_layer is None else dY + d_first_layer)
                if layer:
                    dX += dY
            return back_first_dropout(dX)

        return X, first_layer, backprop

    def _dropout(self, X: Array, rate: float) -> tuple[Array, Backprop]:
        return (X, lambda dY: dY) if self.rng is None else dropout(X, rate, self.rng)

    def _drop_ids(self, table: str, ids: Array, batch: Batch) -> Array:
        if self.rng is None:
            return ids
        config = self.config
        if table == "input_tags":
            dropped = (self.rng.random(batch.rows) < config.tag_dropout)[batch.roots, None]
        else:
            # A rare word must often do without its own rows, as unknown words always will.
            rate = config.word_dropout if table == "words" else config.subword_dropout
            counts = batch.tables[f"{table}_counts"][batch["type"]]
            dropped = self.rng.random(ids.shape) > (1 - rate) * counts / (counts + 0.5)
        return np.where(dropped & (ids != 0), np.int32(-1), ids)
