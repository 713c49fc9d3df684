"""The `nmst` command: finds subcommands, and turns errors into one line each."""

import errno
import importlib
import logging
import sys
from typing import Any

import click

import nmst
from nmst.cli.process import silence
from nmst.errors import InputError, UsageError

# Each is the function `command` in the module of its name.
_COMMANDS = (
    "train", "parse", "eval", "embed-prep", "show", "search", "check", "edit", "serve", "info",
    "get",
)  # fmt: skip


class _LogHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm  # writes above a progress bar, not through it

        prefix = "warning: " if record.levelno == logging.WARNING else ""
        try:
            tqdm.write(prefix + record.getMessage(), sys.stderr)
        except OSError:  # the work goes on without its log
            silence(sys.stderr)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        return importlib.import_module(f"nmst.cli.{cmd_name.replace('-', '_')}").command

    def invoke(self, ctx: click.Context) -> Any:
        log, handler = logging.getLogger("nmst"), _LogHandler()
        log.setLevel(logging.INFO)
        log.addHandler(handler)
        try:
            super().invoke(ctx)
            sys.stdout.flush()
            return
        except UsageError as error:
            status, message = 2, f"Error: {error}"
        except InputError as error:
            status, message = 1, str(error)
        except OSError as error:
            if not error.filename:
                silence(sys.stdout)
            if _is_closed_pipe(error):
                ctx.exit(0)
            status, message = 1, f"{error.filename or '<stdout>'}: {error.strerror or error}"
        except MemoryError:
            status, message = 1, "out of memory"
        finally:
            log.removeHandler(handler)
        try:
            click.echo(message, err=True)
        except OSError:
            silence(sys.stderr)
        ctx.exit(status)


def _is_closed_pipe(error: OSError) -> bool:
    on_windows = sys.platform == "win32" and error.errno == errno.EINVAL and not error.filename
    return on_windows or isinstance(error, BrokenPipeError)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(nmst.__version__, prog_name="nmst")
def main() -> None:
    """Train dependency parsers, parse with them, and score the results."""
