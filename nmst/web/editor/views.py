"""What the page is told of a sentence, and of the file around it."""

import zlib
from typing import Any

import numpy as np

from nmst.core.arrays import Array
from nmst.core.minibatches import MAX_MATRIX_WORDS
from nmst.decoding.choices import Choices
from nmst.formats.pictures.records import WORD_FIELDS, record
from nmst.formats.pictures.text import visible
from nmst.formats.pictures.trees import Tree, to_trees
from nmst.pipeline.advice import COMMAND_ADVICE
from nmst.web.editor import deps
from nmst.web.editor.corrections import label_follows_head
from nmst.web.editor.documents import Document
from nmst.web.editor.fields import NAMES
from nmst.web.editor.likely_errors import Finding
from nmst.web.editor.parsing import Reparse
from nmst.web.editor.sentence import Author, Row, Sentence
from nmst.web.editor.session import Session

_OFFERED_LABELS = 5
_WORTH_OFFERING = 1e-4
_LISTED_CHARACTERS = 200

Json = dict[str, Any]


def version(sentence: Sentence) -> int:
    """The page sends it back, so that it changes no sentence but the one that it shows."""
    return zlib.crc32(sentence.conllu().encode())


def sentence_view(
    session: Session, position: int, reparse: Reparse = Reparse.OWN_ARCS,
    earlier: Sentence | None = None,
) -> Json:  # fmt: skip
    """Arcs that differ from those of `earlier` are marked as changed."""
    stored, document = session.copy.sentence(position), session.document(position)
    shown, problem = session.shown(position)
    if shown.is_checked:
        reparse = Reparse.NOTHING
    tree = _tree(shown, stored if problem else earlier)
    tree.number = position + 1
    tree.notes = [(f.rank, f.word, visible(f.message)) for f in _findings(session, position)]
    questions = session.questions(position)
    words: list[Json] = [
        _word_view(word, token.row, reparse) | {"questions": questions.about(word)}
        for token in shown.tokens
        for word in token.words
    ]
    if len(words) <= MAX_MATRIX_WORDS:
        choices = document.parser.choices(shown)
        for index, (word, drawn) in enumerate(zip(words, tree.words, strict=True)):
            word |= _offers(choices, index, document.parser.label_names, word["values"]["deprel"])
            if not (drawn.kept or shown.is_checked):
                drawn.head_prob = word["heads"][0]["probability"]
                drawn.label_prob = word["labels"][0]["probability"]
    return {
        "position": position,
        "version": version(stored),
        "fields": WORD_FIELDS,
        "tree": record(tree),
        "words": words,
        "model": visible(document.model_name),
        "suggestions": {name: questions.suggestions(name) for name in ("deprel", "upos")},
        "checked": shown.is_checked,
        "unsaved": bool(session.copy.unsaved[position]),
        "guess": shown.conllu() != stored.conllu(),
        "warnings": [visible(text) for text in _warnings(document, shown, problem)],
        "emptyNodes": [_empty_node(row) for row in shown.rows if "." in row["id"]],
        "before": _text_at(session, position - 1),
        "after": _text_at(session, position + 1),
    }


def _tree(shown: Sentence, earlier: Sentence | None) -> Tree:
    plain = shown.copy()  # the probabilities in the file may be another model's
    plain.drop_comments("tree_prob")
    for word in plain.words:
        word.take_misc("HeadProb", "LabelProb")
    tree = next(to_trees([plain.as_sentences()]))
    changes = _changed_arcs(shown.words, (earlier or shown).words)
    for drawn, word, has_changed in zip(tree.words, shown.words, changes, strict=True):
        drawn.kept, drawn.changed = word.is_kept, has_changed and not word.is_kept
    return tree


def _changed_arcs(words: list[Row], earlier: list[Row]) -> list[bool]:
    if len(words) == len(earlier):
        return [word.arc != old.arc for word, old in zip(words, earlier, strict=True)]
    # After a split or a join, the parser's arcs among the file's are the ones to look at.
    has_arcs_of_file = any(word.head_author is Author.FILE for word in words)
    return [has_arcs_of_file and word.head_author is Author.PARSER for word in words]


def _word_view(word: Row, token: Row, reparse: Reparse) -> Json:
    values = {name: word[name] for name in NAMES}
    if token.is_multiword:
        values |= {"token-form": token["form"], "token-misc": token["misc"]}
    return {
        "values": values,
        "labelFollowsHead": label_follows_head(word, reparse),
        "staleDeps": word.has_stale_deps,
        "heads": [],
        "labels": [],
    }


def _offers(choices: Choices, word: int, names: list[str], own_label: str) -> Json:
    """The likeliest heads, each with its likeliest label, and labels. The word's own come first."""
    by_label = choices.label_probabilities[word]
    best_labels = [own_label, *(names[best] for best in by_label[1:].argmax(axis=1))]
    probabilities = choices.head_probabilities[word].clip(0, 1).tolist()
    own_head, *other_heads = [
        {"head": head, "label": label, "probability": probability}
        for head, label, probability in zip(
            choices.heads[word].tolist(), best_labels, probabilities, strict=True
        )
    ]
    label_probabilities = dict(zip(names, by_label[0].tolist(), strict=True))
    own = {"label": own_label, "probability": label_probabilities.pop(own_label, 0)}
    likeliest = sorted(label_probabilities.items(), key=lambda item: -item[1])
    other_labels = [
        {"label": name, "probability": p} for name, p in likeliest[: _OFFERED_LABELS - 1]
    ]
    return {"heads": [own_head, *_likely(other_heads)], "labels": [own, *_likely(other_labels)]}


def _likely(offers: list[Json]) -> list[Json]:
    return [offer for offer in offers if offer["probability"] >= _WORTH_OFFERING]


def _warnings(document: Document, shown: Sentence, problem: str | None) -> list[str]:
    """What a person should look at before they approve the sentence."""
    warnings = [
        warning._replace(source=None, line=None).message(COMMAND_ADVICE)
        for warning in document.warnings
    ]
    if problem:
        warnings.append(
            f"in the file, {problem}. The parser proposes the tree below, which enters the file "
            "if you change an arc or a token, or mark the sentence as checked"
        )
    roots = [word["id"] for word in shown.words if word["head"] == "0"]
    if len(roots) > 1:
        warnings.append(f"the sentence has several roots: words {', '.join(roots)}")
    for word in shown.words:
        if word.has_stale_deps:
            warnings.append(
                f"the DEPS of {word}, {word['deps']}, was more than a copy of its old arc, and so "
                f"has not followed the new one, {':'.join(word.arc)}; please correct it"
            )
    if any(map(deps.edges, shown.rows)) and (unreached := deps.unreached(shown)):
        warnings.append(f"no path in DEPS leads from the root to {unreached[0]}")
    return warnings


def _findings(session: Session, position: int) -> list[Finding]:
    origin = session.copy.versions[position].origin
    return session.likely_errors.of(origin, session.copy.sentence(position))


def _empty_node(row: Row) -> str:
    return visible(f"{row['id']} {row['form']} ({row['deps']})")


def _text_at(session: Session, position: int) -> str:
    """The start of a sentence, or nothing beyond the ends of the file."""
    if not 0 <= position < len(session.copy):
        return ""
    return visible(session.copy.sentence(position).text()[:_LISTED_CHARACTERS])


def file_view(session: Session, position: int, order: Array) -> Json:
    expected, likely = session.expected_errors, session.likely_errors
    return {
        "total": len(order),
        "rank": int(np.flatnonzero(order == position)[0]),
        "checked": int(session.copy.checked.sum()),
        "unsaved": int(session.copy.unsaved.sum()),
        "changedOnDisk": session.has_changed_on_disk(),
        "sortedShare": expected.done / len(expected.values),
        "isChecking": likely.is_running,
        "checkOutcome": likely.outcome,
        "undos": len(session.undos),
        "redos": len(session.redos),
    }


def list_row(session: Session, position: int) -> Json:
    current = session.copy.versions[position]
    return {
        "position": position,
        "text": _text_at(session, position),
        "expectedErrors": float(session.expected_errors.values[current.origin]),
        "findings": len(_findings(session, position)),
        "checked": bool(session.copy.checked[position]),
        "edited": current.edited is not None,
        "unsaved": bool(session.copy.unsaved[position]),
    }
