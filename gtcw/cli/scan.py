"""`gtcw scan`."""

import argparse
import sys
from dataclasses import replace

from gtcw.cli.arguments import add_ray
from gtcw.cli.schemes import add_scheme_arguments, chosen_scheme
from gtcw.errors import GtcwError
from gtcw.files import MAX_TEXT_BYTES, write_whole
from gtcw.mark.verdict import Verdict
from gtcw.scanning.api import scan_diff
from gtcw.scanning.documents import language_named
from gtcw.scanning.formats import FORMATS, render, text
from gtcw.scanning.formats.summary import summary
from gtcw.scanning.probes import SchemeChoice
from gtcw.scanning.results import Report, Skipped
from gtcw.scanning.scanner import LocalScanner, Scanner
from gtcw.scanning.settings import Settings, settings_for
from gtcw.scanning.sources import EXCLUDED, Source, is_gap
from gtcw.scanning.walk import walk


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="*", metavar="PATH", help="files, folders, or - for standard input (default: .)")
    change = parser.add_mutually_exclusive_group().add_argument
    change("--diff", metavar="BASE", help="only the lines committed since the merge base with BASE")
    change("--staged", action="store_true", help="only the lines that are staged")
    add("--head", metavar="REV", help="where --diff ends (default: HEAD)")
    add("--remote", metavar="URL", help="scan on a 'gtcw serve' that holds the keys; token: GTCW_TOKEN")
    add_ray(add)
    add("--format", choices=FORMATS, default="text", help="(default: text)")
    add("--output", metavar="FILE", help="write the report here")
    add("--verbose", action="store_true", help="list how each file was read, or why it was not")
    add("--lang", help="read every file in this language (default: by file name)")
    add("--stdin-filename", metavar="NAME", help="the file that standard input stands for")
    add("--force-exclude", action="store_true", help="apply exclude to files that are named, too")
    add("--alpha", type=float, help="the threshold of a diff's pooled test (default: 1e-4)")
    add("--exit-zero", action="store_true", help="exit with 0 despite findings")
    add("--strict", action="store_true", help="exit with 2 if code was skipped or is too short to tell")
    add_shared_arguments(parser)


def add_shared_arguments(parser: argparse.ArgumentParser) -> None:
    """The arguments that `calibrate` takes too."""
    add = parser.add_argument
    add("--key", action="append", metavar="FILE", help="a key file; repeatable (default: GTCW_KEY, or yours)")
    add("--exclude", action="append", default=[], metavar="PATTERN", help="as in .gitignore; repeatable")
    add("--rate", type=float, help="false findings a line (default: 1e-6)")
    add("--isolated", action="store_true", help="ignore gtcw.toml and [tool.gtcw]")
    add("--jobs", type=int, metavar="N", help="processes to scan with (default: one a core)")
    add_scheme_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    scanner = choose_scanner(arguments)
    if arguments.head is not None and arguments.diff is None:
        raise GtcwError("--head goes with --diff")
    if arguments.diff is not None or arguments.staged:
        report = _scan_change(scanner, arguments)
        if not report.lines and not arguments.staged:
            print(
                "Only commits are compared: for other work, use --staged or name its files.", file=sys.stderr
            )
    else:
        report = _scan_paths(scanner, arguments)
    is_text = arguments.format == "text"
    output = text.render(report, verbose=arguments.verbose) if is_text else render(report, arguments.format)
    if arguments.output:
        write_whole(arguments.output, output)
    else:
        encoding = sys.stdout.encoding if is_text else "utf-8"
        sys.stdout.buffer.write(output.encode(encoding, "backslashreplace"))
    if arguments.output or arguments.format in ("sarif", "gitlab", "html"):
        print(*summary(report), sep="\n", file=sys.stderr)
    return _status(report, arguments)


def choose_scanner(arguments: argparse.Namespace) -> Scanner:
    if arguments.remote is None:
        return local_scanner(arguments, arguments.ray)
    if arguments.ray:
        raise GtcwError("a scan runs either on a server (--remote) or on a cluster (--ray)")
    if arguments.key or arguments.scheme != "gtcw" or arguments.option or arguments.tokenizer:
        raise GtcwError(
            "with --remote the server's keys decide: drop --key, --scheme, --option and --tokenizer"
        )
    from gtcw.scanning.remote import RemoteScanner

    return RemoteScanner(arguments.remote)


def local_scanner(arguments: argparse.Namespace, ray: str | None = None) -> LocalScanner:
    scheme = chosen_scheme(arguments)
    if scheme.unscannable:
        raise GtcwError(scheme.unscannable)
    keys = [key for path in arguments.key or [None] for key in scheme.load_keys(path)]
    choice = SchemeChoice(scheme.name, tuple(scheme.options.items()), arguments.tokenizer)
    if ray:
        from gtcw.scanning.on_cluster import ClusterScanner

        return ClusterScanner(ray, keys, sys.stderr.isatty(), choice)
    return LocalScanner(keys, arguments.jobs, sys.stderr.isatty(), choice)


def settings_of_paths(paths: list[str], arguments: argparse.Namespace) -> Settings:
    return _amended(settings_for(paths, isolated=arguments.isolated), arguments)


def _amended(settings: Settings, arguments: argparse.Namespace) -> Settings:
    given = {name: value for name in ("rate", "alpha") if (value := vars(arguments).get(name)) is not None}
    return replace(settings, exclude=(*settings.exclude, *arguments.exclude), **given)


def _scan_change(scanner: Scanner, arguments: argparse.Namespace) -> Report:
    if arguments.lang or "-" in arguments.paths:
        raise GtcwError("a diff is read from git, by file name: it takes neither --lang nor -")
    return scan_diff(
        scanner,
        arguments.diff,
        arguments.head,
        paths=arguments.paths,
        settings=_amended(Settings(), arguments) if arguments.isolated else lambda s: _amended(s, arguments),
    )


def _scan_paths(scanner: Scanner, arguments: argparse.Namespace) -> Report:
    paths = arguments.paths or ["."]
    language = arguments.lang and language_named(arguments.lang)
    name = arguments.stdin_filename or "<stdin>"
    if "-" in paths and not (language or arguments.stdin_filename):
        # Code read as text shows no mark, which would look like a result.
        raise GtcwError("name the language of standard input with --lang or --stdin-filename")
    settings = settings_of_paths([name if path == "-" else path for path in paths], arguments)
    sources = list(walk([path for path in paths if path != "-"], settings, language, arguments.force_exclude))
    if "-" in paths:
        source = Source.from_bytes(name, sys.stdin.buffer.read(MAX_TEXT_BYTES + 1))
        if arguments.force_exclude and settings.excludes(name):
            source = Skipped(name, EXCLUDED)
        sources.append(replace(source, language=language) if isinstance(source, Source) else source)
    return scanner.scan(sources, settings)


def _status(report: Report, arguments: argparse.Namespace) -> int:
    if report.unacknowledged and not arguments.exit_zero:
        return 1
    # A hook that is handed only excluded files has nothing to fail on.
    all_excluded = arguments.force_exclude and {file.reason for file in report.skipped} == {EXCLUDED}
    if report.verdict is Verdict.NOT_CHECKED and not all_excluded:
        raise GtcwError("no file could be checked")
    if arguments.strict and any(map(is_gap, report.skipped)):
        raise GtcwError("a file that may hold code was skipped, which --strict does not allow")
    if arguments.strict and report.verdict is Verdict.TOO_SHORT:
        raise GtcwError("too short to tell, which --strict does not allow")
    return 0
