"""The result of an evaluation as tables for a terminal."""

from collections.abc import Iterator, Sequence
from typing import Any

from nmst.evaluation.metrics import ATTACHMENT_METRICS, ENHANCED_METRICS, METRICS


def render(result: dict[str, Any]) -> str:
    systems = {"": result}
    if "Compare" in result:
        systems = {"SYSTEM": result, "SYSTEM2": result["Compare"]["scores"]}
    has_enhanced = any(ENHANCED_METRICS[0] in each for each in systems.values())
    metrics = [*METRICS, *ENHANCED_METRICS] if has_enhanced else METRICS
    scores = [[metric, *(each.get(metric) for each in systems.values())] for metric in metrics]
    if "Punctuation" in result:
        whole = [each["Punctuation"]["whole_label_LAS"] for each in systems.values()]
        scores.append(["Whole-label LAS", *whole])
    sections = [
        _table(["Metric", *(f"{name} F1".strip() for name in systems)], scores),
        _punctuation(result.get("Punctuation")),
    ]
    for name, each in systems.items():
        sections += [f"{name}\n{section}" if name else section for section in _analyses(each)]
    if "Compare" in result:
        sections.append(_comparison(result["Compare"]))
    return "\n\n".join(sections)


def _punctuation(counts: dict[str, Any] | None) -> str:
    if counts is None:
        return "Punctuation rule all: no word left out."
    return (
        f"Punctuation rule {counts['rule']}: {counts['left_out']} of "
        f"{counts['left_out'] + counts['scored']} words left out of UAS and LAS."
    )


def _analyses(result: dict[str, Any]) -> Iterator[str]:
    if parts := result.get("Parts"):
        yield _groups(f"{parts['parts']} parts", {name: parts[name] for name in ATTACHMENT_METRICS})
    for name, found in result.get("By", {}).items():
        if name == "confusion":
            rows = [list(row.values()) for row in found]
            header = ["Gold label", "System label", "Words", "With right head"]
            yield _table(header, rows, text_columns=2) if rows else "No label is confused."
        elif name == "confidence":
            yield from _calibration(found)
        else:
            yield _groups(name.upper() if name in ("oov", "ooe") else _heading(name), found)


def _calibration(found: dict[str, Any]) -> Iterator[str]:
    for key, what in ("HeadProb", "heads"), ("LabelProb", "labels"):
        summary = found[key]
        lines = [
            _groups(key, summary["bins"]),
            f"Expected calibration error, in points: {_cell(summary['ECE'])}",
        ]
        if (share := summary["errors_in_lowest_tenth"]) is not None:
            lines.append(f"The least confident tenth holds {share:.2f}% of the wrong {what}.")
        yield "\n".join(lines)
    if found["words_without"]:
        yield f"Words left out for lack of HeadProb: {found['words_without']}"


def _comparison(found: dict[str, Any]) -> str:
    rows = []
    for metric in ATTACHMENT_METRICS:
        t_test, bootstrap = found[metric]["t_test"], found[metric]["bootstrap"]
        rows.append([
            metric,
            found[metric]["difference"],
            f"{_cell(bootstrap['low'])} to {_cell(bootstrap['high'])}",
            _p_value(bootstrap["p"]),
            t_test["t"],
            t_test["df"],
            _p_value(t_test["p"]),
        ])  # fmt: skip
    header = ["Metric", "SYSTEM - SYSTEM2", "95% interval", "Bootstrap p", "t", "df", "t-test p"]
    return _table(header, rows)


def _groups(title: str, groups: dict[str, dict[str, Any]]) -> str:
    columns = next(iter(groups.values()))
    rows = [[name, *row.values()] for name, row in groups.items()]
    return _table([title, *map(_heading, columns)], rows)


def _table(header: Sequence[str], rows: Sequence[Sequence[Any]], text_columns: int = 1) -> str:
    cells = [list(header), *([_cell(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join(
        "  ".join(
            cell.ljust(width) if i < text_columns else cell.rjust(width)
            for i, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        for row in cells
    )


def _heading(key: str) -> str:
    return key[0].upper() + key[1:].replace("-", " ")


def _cell(value: Any) -> str:
    if value is None:
        return "-"
    return f"{value:.2f}" if isinstance(value, float) else str(value)


def _p_value(p: float | None) -> str | None:
    return None if p is None else f"{p:.2g}"
