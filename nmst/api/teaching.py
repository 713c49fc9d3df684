"""`train --teach`: knowledge distillation, from a treebank and plain text."""

import hashlib
import logging
import math
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

import nmst
from nmst.bundles.bundle import Bundle
from nmst.errors import InputError
from nmst.machine.files import PathName, open_output
from nmst.models import model_class
from nmst.training.data import Treebank
from nmst.training.runs import Runs, fingerprint
from nmst.training.silver import read_silver
from nmst.training.start import Plan
from nmst.training.texts import grouped

DEFAULT_ENCODER = "FacebookAI/xlm-roberta-base"
_SHARD_CHARACTERS = 300_000  # a minute or two of parsing: the most that an interruption loses
_SAMPLE_SHARDS = 20  # about a million words, for the tokenizer and the lemmatiser
_BYTES_PER_WORD = 6
# Words a second, on one core with AVX2.
_ENCODER_TRAINING_SPEED, _ENCODER_PARSING_SPEED, _LSTM_TRAINING_SPEED = 170, 600, 17_000
_THREAD_EXPONENT = 0.7  # N threads are N to this power times as fast as one

log = logging.getLogger(__name__)


class Teaching:
    """Each step leaves its files in `folder`, and is skipped if they are there."""

    def __init__(self, folder: Path, threads: int):
        self._folder, self._threads = folder, threads
        self._shards: list[Path] = []

    def add_text(self, paragraphs: Iterable[str]) -> None:
        """Saves it in shards, each named by its hash so that no stale parse of it is reused."""
        (self._folder / "text").mkdir(parents=True, exist_ok=True)
        for group in grouped(paragraphs, _SHARD_CHARACTERS):
            text = "\n\n".join(group).encode()
            self._shards.append(self._folder / "text" / hashlib.sha256(text).hexdigest()[:16])
            self._shards[-1].write_bytes(text)

    def word_estimate(self) -> int:
        return sum(shard.stat().st_size for shard in self._shards) // _BYTES_PER_WORD

    def sample(self) -> list[str]:
        """Paragraphs from all over the text."""
        stride = math.ceil(len(self._shards) / _SAMPLE_SHARDS)
        texts = (shard.read_text("utf-8") for shard in islice(self._shards, 0, None, stride))
        return [paragraph.replace("\n", " ") for text in texts for paragraph in text.split("\n\n")]

    def trained(self, name: str, plan: Plan, data: Treebank) -> Bundle:
        """Trains a model and saves it under `name`, or loads it if that was done before."""
        path = self._folder / f"{name}.nmst"
        if not path.exists():
            runs = Runs(plan, path.with_suffix(".checkpoint"), resume=True)
            _save(runs.finished_model(data), path)
            runs.clean_up()
        return Bundle.load(path)

    def silver(self, teacher: Bundle) -> list[Path]:
        """The teacher's trees of the text."""
        shards = self._shards
        paths = [self._folder / "silver" / f"{shard.name}.conllu.gz" for shard in shards]
        todo = [
            (shard, path) for shard, path in zip(shards, paths, strict=True) if not path.exists()
        ]
        if todo:
            paths[0].parent.mkdir(exist_ok=True)
            saved = _save(teacher, self._folder / "parsing.nmst")
            parser = nmst.load(saved)
            saved.unlink()
        for number, (shard, path) in enumerate(todo, len(paths) - len(todo) + 1):
            log.info(f"the teacher parses part {number} of {len(paths)}")
            parser.parse_file(shard, path, format="text", confidence=True, threads=self._threads)
        return paths


def teach(
    plan: Plan, data: Treebank, encoder: str, paragraphs: Iterable[str], silver: Sequence[PathName],
    folder: Path, resume: bool,
) -> Bundle:  # fmt: skip
    """`plan` is the student's. The caller removes `folder`, once it has saved the student."""
    _open_folder(folder, f"{fingerprint(plan, data)} {encoder}", resume)
    try:
        teaching = Teaching(folder, plan.threads)
        teaching.add_text(paragraphs)
        return _run_steps(teaching, plan, data, encoder, silver)
    except BaseException:
        if not any(folder.glob("*.*")):  # no model or checkpoint, so nothing to resume
            shutil.rmtree(folder)
        raise


def _run_steps(
    teaching: Teaching, plan: Plan, data: Treebank, encoder: str, silver: Sequence[PathName]
) -> Bundle:
    if not teaching.word_estimate():
        raise InputError("--teach was given no text")
    teacher_plan = Plan("joint", {"encoder": encoder, "tokenizer": False}, plan.seed, plan.threads)
    _log_time_estimate(plan, teacher_plan, data, teaching.word_estimate())
    plan = replace(plan, paragraphs=teaching.sample())
    # Neither teacher may learn the dev set, which chooses between them and scores the student.
    held_out = replace(data, whole=None)

    log.info("step 1 of 4: a plain model, with the tokenizer")
    plain = teaching.trained("plain", plan, held_out)
    if plain.tokenizer is None or plain.tokenizer.segmenter is None:
        raise InputError("--teach needs a tokenizer, and so `# text` or SpaceAfter in the treebank")
    log.info(f"step 2 of 4: a teacher on {encoder}")
    teacher = teaching.trained("teacher", teacher_plan, held_out)
    teacher = replace(teacher, tokenizer=plain.tokenizer)
    teacher_name = encoder
    teacher_las, plain_las = teacher.record["dev"]["LAS"], plain.record["dev"]["LAS"]
    log.info(f"dev LAS: {teacher_las:.2f} with the encoder, {plain_las:.2f} without")
    if plain_las > teacher_las:
        log.info("the encoder does not help in this language, so the plain model teaches")
        teacher, teacher_name = plain, "a plain model"
    log.info("step 3 of 4: the teacher parses the text")
    silver_paths = [*silver, *teaching.silver(teacher)]
    data = replace(data, silver=read_silver(silver_paths, data.train))
    log.info("step 4 of 4: the student")
    student = teaching.trained(f"student-{data.silver_words}", plan, data)
    return replace(student, record=student.record | {"teacher": teacher_name})


def _open_folder(folder: Path, run_id: str, resume: bool) -> None:
    """Creates the work folder, or checks that the one there is of this same run."""
    stamp = folder / "fingerprint"
    if stamp.exists():
        if not resume:
            raise InputError(
                "an unfinished run is here; go on with --resume, or remove the folder", str(folder)
            )
        if stamp.read_text() != run_id:
            raise InputError(
                "this unfinished run had other data or settings; repeat its command, "
                "or remove the folder",
                str(folder),
            )
        return
    if folder.exists() and any(folder.iterdir()):
        raise InputError("--teach needs this name for its work; move the folder", str(folder))
    folder.mkdir(exist_ok=True)
    stamp.write_text(run_id)


def _log_time_estimate(plan: Plan, teacher_plan: Plan, data: Treebank, text_words: int) -> None:
    def words_over_all_epochs(plan: Plan, silver: int = 0) -> int:
        config_type = model_class(plan.architecture, plan.settings).Config
        gold = data.train.word_count
        return config_type.for_training(gold, plan.settings, silver).epochs * (gold + silver)

    student_runs = 1 if data.whole is None else 2
    student_words = student_runs * words_over_all_epochs(plan, text_words)
    seconds = (
        (words_over_all_epochs(plan) + student_words) / _LSTM_TRAINING_SPEED
        + words_over_all_epochs(teacher_plan) / _ENCODER_TRAINING_SPEED
        + text_words / _ENCODER_PARSING_SPEED
    ) / plan.threads**_THREAD_EXPONENT
    log.info(
        f"teaching with about {text_words:,} words of text takes roughly "
        f"{max(round(seconds / 60), 1):,} minute(s); after Ctrl-C, --resume goes on"
    )


def _save(bundle: Bundle, path: Path) -> Path:
    with open_output(path) as stream:
        bundle.write(stream)
    return path
