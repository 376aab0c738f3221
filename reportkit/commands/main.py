"""The `reportkit` command."""

import argparse
import gc
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from reportkit.errors import InputError
from reportkit.publish.output.staging import without_verbatim
from reportkit.publish.terminal import RunError

COMMANDS = ("run", "reproduce", "init", "templates", "verify", "lab")


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="reportkit",
        description="League tables that tell the truth about ranks.",
        epilog="To see a report at once: reportkit run expected-rank",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", parser_class=_AnyOrder)
    for name in COMMANDS:
        import_module(f"reportkit.commands.{name}").add_parser(subparsers)
    parser.set_defaults(handler=lambda _: parser.print_help())
    return parser


def command() -> int:
    """`main`, in a process of its own.

    Imports make many objects and little garbage. Collecting it less often, and not at all on the
    way out, saves a small report a tenth of its time.
    """
    gc.set_threshold(50_000)
    status = main()
    gc.freeze()
    return status


def main(arguments: Sequence[str] | None = None) -> int:
    """Exit status: 0 done, 2 the user's input is at fault, 1 anything else."""
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):  # a name must not crash a terminal that cannot show it
            stream.reconfigure(errors="backslashreplace")
    for name in ("SIGTERM", "SIGHUP"):
        stop = getattr(signal, name, None)
        if stop and signal.getsignal(stop) == signal.SIG_DFL:
            signal.signal(stop, signal.default_int_handler)  # unwind, so that no kernel is left
    try:
        options = _parse(arguments)
        return options.handler(options) or 0
    except (InputError, RunError) as error:
        print(f"reportkit: {without_verbatim(str(error))}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        sys.stdout = None
        return 1
    except OSError as error:  # such as a full disk under the terminal's log
        place = f": {error.filename}" if error.filename else ""
        print(f"reportkit: {error.strerror or error}{place}.", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("reportkit: Interrupted. No report was left half written.", file=sys.stderr)
        return 1


def _parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = build_parser()
    options, unknown = parser.parse_known_args(arguments)
    if unknown:
        could_be_parameter = "parameters" in options and unknown[0].startswith("--")
        hint = ". A parameter is set with -p NAME VALUE" if could_be_parameter else ""
        parser.error(f"unrecognized arguments: {' '.join(unknown)}{hint}")
    return options


class _AnyOrder(argparse.ArgumentParser):
    """Takes DATA after the options too, which argparse alone refuses."""

    _is_parsing = False

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        if self._is_parsing:  # the intermixed parser calls back here
            return super().parse_known_args(args, namespace)
        self._is_parsing = True
        try:
            return self.parse_known_intermixed_args(args, namespace)
        finally:
            self._is_parsing = False


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"reportkit {version('reportkit-ranks')}")
        parser.exit()
