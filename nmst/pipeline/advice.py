"""What the command and the Python API advise after each kind of warning."""

from nmst.core.warnings import Problem

COMMAND_ADVICE = {
    Problem.NO_MODEL: "run `nmst get {language}`",
    Problem.NO_TREEBANK: "train one with `nmst train`",
    Problem.WRONG_MODEL: "use -m {language}, or leave out -m",
    Problem.UNKNOWN_WORDS: "`nmst get` lists other languages",
    Problem.MARKUP: "extract its text first",
    Problem.MISSING_TAGS: "tag it first, with a joint model and --tag-only",
    Problem.JSON_AS_TEXT: "for JSON lines, drop --from",
    Problem.SHARED_ID: "use --ids",
    Problem.LEFT_OUT_FIELD: "join the input to the table by doc_id, or use --to jsonl",
}
PYTHON_ADVICE = COMMAND_ADVICE | {
    Problem.WRONG_MODEL: "use nmst.load({language!r}), or nmst.load() for any language",
    Problem.MISSING_TAGS: "tag it first, with a joint model and tag_only=True",
}
