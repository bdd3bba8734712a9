"""The entry point. Commands import heavy libraries only when they run, which keeps --help quick."""

import atexit
import gc
import importlib
import io
import pkgutil
import sys
import warnings

import typer

from tipwatch.cli import commands
from tipwatch.core.errors import InputError


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="Is cooperation in this population about to collapse, and how sure can anyone be?",
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for module in pkgutil.iter_modules(commands.__path__):
        app.command()(getattr(importlib.import_module(f"{commands.__name__}.{module.name}"), module.name))
    return app


def main(arguments: list[str] | None = None) -> int:
    """Run one command and return its exit status."""
    if arguments is None:
        arguments = sys.argv[1:]
        atexit.register(gc.freeze)  # spares the exiting program a search of all the libraries' objects for garbage
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # as stderr does, for signs that the console lacks
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: print(f"Note: {message}", file=sys.stderr)
        try:
            return build_app()(arguments or ["--help"], prog_name="tipwatch", standalone_mode=False) or 0
        except typer.TyperException as error:
            problem = f"{error.format_message()} (see --help)"
        except InputError as error:
            problem = str(error)
        except OSError as error:
            problem = (
                f"Cannot use {error.filename} ({error.strerror}); check that path." if error.filename else str(error)
            )
        except MemoryError:
            problem = "There is not enough memory for this; ask for a smaller size."
    print("Error:", " ".join(problem.split()), file=sys.stderr)
    return 2
