"""The heads of `joint` in floats: what training runs, and the reference for the int8 ones."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from nmst.core.arrays import Array
from nmst.core.batch import Batch
from nmst.decoding.graph import Scores
from nmst.decoding.labels import Labels
from nmst.models.graph import arc_loss
from nmst.models.joint.config import HeadsConfig
from nmst.models.joint.tagset import Tagset
from nmst.nn import sparse_layers
from nmst.nn.arc_features import Arcs, arc_features
from nmst.nn.dense import affine
from nmst.nn.embed import embed, sum_rows
from nmst.nn.losses import cross_entropy
from nmst.nn.matching import pair_products
from nmst.nn.pairs import Buckets, pair_mlp
from nmst.nn.param import Param, Params, Weight, constant, uniform

DISTANCES = Buckets((1, 2, 3, 4, 5, 6, 7, 8, 11, 16, 23, 32, 48))
_TAG_SCORES_AT_ONCE, _FEWEST_TAGGED_ROWS = 100_000, 96  # so that scores stay in the cache

_Roles = dict[str, Array]  # the encoder's vectors, projected for each use; or their gradients
_Scored = tuple[Array, Callable[[Array], _Roles]]  # scores, and their backward pass


@dataclass(frozen=True, eq=False)
class Heads:
    config: HeadsConfig
    params: Params
    tagset: Tagset
    labels: Labels

    def role_columns(self) -> dict[str, slice]:
        c = self.config
        widths = dict.fromkeys(["arc_dependent", "arc_head"], c.arc_width)
        widths |= dict.fromkeys(["label_dependent", "label_head"], c.label_width)
        widths |= dict.fromkeys(["match_dependent", "match_head"], c.match_size())
        widths["tag"] = c.tag_width
        ends = np.cumsum([*widths.values()]).tolist()
        return {role: slice(ends[i] - widths[role], ends[i]) for i, role in enumerate(widths)}

    def weights(self, width: int) -> dict[str, Weight]:
        c, roles = self.config, self.role_columns()["tag"].stop

        def start_roles(rng: np.random.Generator) -> Param:
            param = uniform(width, roles).start(rng)
            param.value[:, self.role_columns()["match_dependent"]] = 0  # so that no arc is favoured
            return param

        return {
            "roles": Weight((width, roles), start_roles),
            "roles_bias": constant(0, roles),
            "arc_distances": uniform(DISTANCES.count, c.arc_width),
            "arc_output": uniform(c.arc_width, axis=-1),
            "label_distances": uniform(DISTANCES.count, c.label_width),
            "labels": uniform(2 * c.label_width, len(self.labels)),
            "labels_bias": constant(0, len(self.labels)),
            "tag_atoms": uniform(int(self.tagset.atoms.max(initial=-1)) + 1, c.tag_width, axis=-1),
        }

    def scores(self, Y: Array, batch: Batch) -> Scores:
        roles, _ = self._roles(Y)
        tags = {}
        if len(self.tagset):
            tags = self.tagset.strings(self._tag_scores(roles, batch).argmax(axis=1))
        arcs, _ = self._arcs(roles, batch)
        return Scores(arcs, lambda rows, heads: self._labels(roles, batch, rows, heads)[0], tags)

    def tag_scores(self, Y: Array, batch: Batch) -> Array:
        """(W, C): of each tag of the tagset, for each word."""
        return self._tag_scores(self._roles(Y)[0], batch)

    def backprop(self, Y: Array, batch: Batch) -> tuple[float, Array]:
        """The loss, and the gradient of the encoder's vectors."""
        c, (roles, back_roles) = self.config, self._roles(Y)

        def of_arcs() -> tuple[float, _Roles]:
            scores, back = self._arcs(roles, batch)
            loss, d_scores = arc_loss(c, self.labels, scores, batch)
            return loss, back(d_scores)

        def of_labels() -> tuple[float, _Roles]:
            rows = np.flatnonzero(batch["head"] >= 0)
            scores, back = self._labels(roles, batch, rows, batch["head"][rows])
            loss, d_scores = cross_entropy(scores, batch["label"][rows], smoothing=c.smoothing)
            return loss, back(d_scores)

        tasks = [of_labels, of_arcs]
        if len(self.tagset):
            tasks.append(partial(self._tag_loss, roles["tag"], batch["tag"]))
        losses, parts = zip(*self.params["roles"].team.map(operator.call, tasks), strict=True)
        return sum(losses), back_roles({role: part[role] for part in parts for role in part})

    def _roles(self, Y: Array) -> tuple[_Roles, Callable[[_Roles], Array]]:
        Z, back = sparse_layers.affine(self.params["roles"], self.params["roles_bias"], Y)
        columns = self.role_columns()

        def backprop(d_roles: _Roles) -> Array:
            dZ = np.empty_like(Z)
            for role, span in columns.items():
                dZ[:, span] = d_roles.get(role, 0)
            return back(dZ)

        return {role: Z[:, span] for role, span in columns.items()}, backprop

    def _arcs(self, roles: _Roles, batch: Batch) -> _Scored:
        scores, back = pair_mlp(
            self.params["arc_distances"], self.params["arc_output"],
            roles["arc_dependent"], roles["arc_head"], DISTANCES, batch.offsets, use_tanh=False,
        )  # fmt: skip
        backs = {"arc": back}
        if self.config.match_size():
            matches, backs["match"] = pair_products(
                roles["match_dependent"], roles["match_head"], batch.offsets
            )
            scores += matches

        def backprop(d_scores: Array) -> _Roles:
            d_roles = {}
            for part, back in backs.items():
                d_roles[f"{part}_dependent"], d_roles[f"{part}_head"] = back(d_scores)
            return d_roles

        return scores, backprop

    def _labels(self, roles: _Roles, batch: Batch, rows: Array, heads: Array) -> _Scored:
        """Scores (N, L) for the arcs from sentence-local `heads` to `rows`."""
        p, roots = self.params, batch.roots[rows]
        arcs = Arcs(rows, roots + heads, DISTANCES.of(rows - roots, heads))
        features, back_features = arc_features(
            p["label_distances"], roles["label_dependent"], roles["label_head"], arcs
        )
        scores, back = affine(p["labels"], p["labels_bias"], features)

        def backprop(d_scores: Array) -> _Roles:
            d_dependent, d_head = back_features(back(d_scores))
            return {"label_dependent": d_dependent, "label_head": d_head}

        return scores, backprop

    def _tag_scores(self, roles: _Roles, batch: Batch) -> Array:
        by_tag = sum_rows(self.params["tag_atoms"].value, self.tagset.atoms)
        return roles["tag"][batch.words] @ by_tag.T

    def _tag_loss(self, hidden: Array, targets: Array) -> tuple[float, _Roles]:
        c, (by_tag, back_atoms) = self.config, embed(self.params["tag_atoms"], self.tagset.atoms)
        loss, d_hidden, d_by_tag = 0.0, np.empty_like(hidden), np.zeros_like(by_tag)
        step = max(_TAG_SCORES_AT_ONCE // len(by_tag), _FEWEST_TAGGED_ROWS)
        for first in range(0, len(hidden), step):
            rows = slice(first, first + step)
            scores = hidden[rows] @ by_tag.T
            part, d_scores = cross_entropy(scores, targets[rows], c.tag_weight, c.smoothing)
            loss += part
            d_by_tag += d_scores.T @ hidden[rows]
            d_hidden[rows] = d_scores @ by_tag
        back_atoms(d_by_tag)
        return loss, {"tag": d_hidden}
