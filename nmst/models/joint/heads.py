"""The heads of `joint` in floats: what training runs, and the reference for the int8 ones."""

import operator
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from nmst.core.arrays import Array
from nmst.core.batch import Batch
from nmst.decoding.graph import Scores
from nmst.decoding.labels import Labels
from nmst.models.graph import arc_loss
from nmst.models.joint.config import HeadsConfig
from nmst.models.joint.tagset import Tagset
from nmst.nn.dense import affine
from nmst.nn.embed import embed, sum_by_index
from nmst.nn.losses import cross_entropy
from nmst.nn.matching import pair_products
from nmst.nn.pairs import Buckets, pair_mlp
from nmst.nn.param import Param, Params, Weight, constant, uniform

DISTANCES = Buckets((1, 2, 3, 4, 5, 6, 7, 8, 11, 16, 23, 32, 48))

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
            tags = self.tagset.strings(self._tags(roles)[0].argmax(axis=1)[batch.words])
        arcs, _ = self._arcs(roles, batch)
        return Scores(arcs, lambda rows, heads: self._labels(roles, batch, rows, heads)[0], tags)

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

        def of_tags() -> tuple[float, _Roles]:
            scores, back = self._tags(roles)
            loss, d_scores = cross_entropy(scores, batch["tag"], c.tag_weight, c.smoothing)
            return loss, back(d_scores)

        tasks = [of_labels, of_arcs, *[of_tags] * bool(len(self.tagset))]
        losses, parts = zip(*self.params["roles"].team.map(operator.call, tasks), strict=True)
        return sum(losses), back_roles({role: part[role] for part in parts for role in part})

    def _roles(self, Y: Array) -> tuple[_Roles, Callable[[_Roles], Array]]:
        Z, back = affine(self.params["roles"], self.params["roles_bias"], Y, defers=True)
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
        dependent, head = roles["label_dependent"][rows], roles["label_head"][roots + heads]
        buckets = DISTANCES.of(rows - roots, heads)
        added = np.maximum(dependent + head + p["label_distances"].value[buckets], 0)
        dependent, head = np.tanh(dependent), np.tanh(head)
        scores, back = affine(p["labels"], p["labels_bias"], np.hstack([added, dependent * head]))

        def backprop(d_scores: Array) -> _Roles:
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

    def _tags(self, roles: _Roles) -> _Scored:
        by_tag, back_atoms = embed(self.params["tag_atoms"], self.tagset.atoms)
        hidden = roles["tag"]

        def backprop(d_scores: Array) -> _Roles:
            back_atoms(d_scores.T @ hidden)
            return {"tag": d_scores @ by_tag}

        return hidden @ by_tag.T, backprop
