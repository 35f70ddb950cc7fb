"""`redzone enable`"""

import io
import shlex
from pathlib import Path

from redzone.arguments import Parser
from redzone.enabling import launcher, refusals, register, swap
from redzone.enabling.programs import failures_explained, locate
from redzone.errors import CommandNotFoundError, RedzoneError
from redzone.output_files import require_writable, write_atomically
from redzone.plain_text import printable, say
from redzone.session.reporter import Reporter
from redzone.settings import export, sources
from redzone.settings.options import Settings, as_flags


def main(words: list[str]) -> int:
    parser = Parser(
        "redzone enable",
        usage="redzone enable PROGRAM [OPTIONS]",
        description="Keep one executable checked, whoever starts it, until `redzone disable`.\n"
        "A launcher takes its place, and holds the options as they are now.",
        example="redzone enable build/server --report-dir findings",
    )
    parser.add_argument("program", metavar="PROGRAM", help="an executable of your own")
    parser.add_argument(
        "--export",
        type=Path,
        metavar="FILE",
        help="enable nothing; write the settings as one file, for --settings elsewhere",
    )
    sources.add_flags(parser)
    flags = parser.parse(words)
    program = locate(flags.program)
    if flags.export:
        require_writable(flags.export)
        text = export.as_toml(sources.load(flags), flags.export.parent)
        write_atomically(flags.export, text)
        return 0
    with failures_explained("enable", program):
        if not program.exists():
            raise CommandNotFoundError(f"{flags.program}: no such program")
        settings = sources.load(flags, [program.parent])
        with swap.locked(program.parent):
            options = _enable(program, settings)
    print(printable(f"enabled {program} {options}".rstrip()))
    return 0


def _try_out(settings: Settings) -> None:
    """A mistake must show now, not when a service next starts."""
    is_new = settings.report_dir and not settings.report_dir.exists()
    with Reporter(settings, None, io.StringIO()) as reporter:
        reporter.logs.require_tools()
    if settings.report_dir and is_new:  # The service's user must be the one to own it.
        settings.report_dir.rmdir()


def _enable(program: Path, settings: Settings) -> str:
    swap.require_sound(program)
    is_enabled = launcher.is_launcher(program)
    refusals.require_fit(program, launcher.original_of(program) if is_enabled else program)
    _try_out(settings)
    options = shlex.join(as_flags(settings))
    image = launcher.image(program, options)
    was_listed = program in register.programs()
    try:
        register.add(program, options)  # First, so that `status` shows an interrupted attempt.
    except (OSError, RedzoneError) as error:
        say(f"status will not list this program: {error}")
    try:
        swap.install(program, image)
    except OSError:
        if not was_listed:
            register.remove(program)
        raise
    return options
