"""What silver text brings, by its amount. Run `make model` first, which writes that text."""

from benchmarks.common import argument_parser, print_table
from benchmarks.models import BUNDLED, Models
from recipes.english_text import SHARD_WORDS

SMALL = ("small", "small+silver1", "small+silver4", "small+silver")
ROWS = (*(f"en_ewt/{kind}" for kind in (*SMALL, "base+vectors")), BUNDLED, "en_ewt/roberta")
FILES = ("en_ewt/dev", "en_ewt/test", "en_gum_dev/dev")


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--rows", nargs="+", default=ROWS, metavar="NAME")
    args = parser.parse_args()
    models, rows = Models(args), []
    for name in args.rows:
        run = models.trained(name)
        shards = len(models.silver()) if name == BUNDLED else models.flags(name).count("--silver")
        row = [name, shards * SHARD_WORDS]
        for file in FILES:
            gold, title = args.treebanks / f"{file}.conllu", f"teaching/{name}/{file}"
            row.append(models.bench.tested(title, run, gold, ["--retag"])["scores"]["LAS"])
        minutes = round(run["cpu_seconds"] / 60) if "cpu_seconds" in run else None
        rows.append([*row, minutes, f"{run['output_mb']:.1f}"])
    header = ["Model", "Silver words", *FILES, "CPU minutes", "File MB"]
    print_table("LAS, gold tokens", header, rows)


if __name__ == "__main__":
    main()
