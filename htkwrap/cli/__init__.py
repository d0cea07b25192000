"""The command line: a few lines a command, over importable functions.

Each module of this package lists its ``COMMANDS`` and imports heavy modules inside them, so that
``--help`` is quick.
"""

import atexit
import gc
import importlib
import pkgutil
from typing import Any

import click

from htkwrap.cli.interrupts import safe_interrupts
from htkwrap.errors import HtkwrapError
from htkwrap.version import __version__


class _Group(click.Group):
    """Turns a user's mistake into a message and exit status 1."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with safe_interrupts():
                return super().invoke(ctx)
        except HtkwrapError as error:
            raise click.ClickException(str(error)) from None
        except MemoryError:
            raise click.ClickException("Out of memory. Allow the command more, or give it less data at once.") from None
        except BrokenPipeError:
            raise
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(f"{place}{error.strerror or error}") from None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Each command's first sentence in full, where click would cut it to one line."""
        with formatter.section("Commands"):
            formatter.write_dl([(name, each.get_short_help_str(200)) for name, each in sorted(self.commands.items())])


@click.group(cls=_Group, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="htkwrap")
def main() -> None:
    """Lip-reading experiments from one YAML recipe, on HTK or on a fast built-in engine.

    Try `htkwrap run demo`. For your own data: init, check, then run.
    """


atexit.register(gc.freeze)  # skips the last garbage collection, which is slow once pandas and matplotlib are loaded

for _module in pkgutil.iter_modules(__path__):
    for _command in getattr(importlib.import_module(f"{__name__}.{_module.name}"), "COMMANDS", ()):
        main.add_command(_command)
