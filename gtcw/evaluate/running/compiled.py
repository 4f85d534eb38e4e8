"""HumanEvalPack in C++, Java and Go: build each program with its tests, then run it.

As in the benchmark's own harness, common imports are supplied, since a function's body cannot add any.
"""

import os
import re
import shutil
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from gtcw.errors import GtcwError
from gtcw.evaluate.data import cache_folder
from gtcw.evaluate.running.outcome import Outcome
from gtcw.evaluate.running.sandbox import Finished, Sandbox, find_tool
from gtcw.evaluate.tasks import Task
from gtcw.evaluate.trees import parse, walk

_BUILD_SECONDS = 120
_RUN_SECONDS = 5


class _Compiled(ABC):
    tool: str
    needs: str
    # A program and its test that must pass, or else the set-up is at fault and not the model.
    probe: tuple[str, str]

    def __init__(self, sandbox: Sandbox, folder: Path) -> None:
        self._sandbox = sandbox
        self._folder = folder
        self._tool = find_tool(self.tool)
        self._readable = [Path(self._tool).parents[1], folder]
        self._set_up()
        (finished,) = self._attempt([self.probe])
        self._require(finished[1])

    @abstractmethod
    def _set_up(self) -> None: ...

    @abstractmethod
    def _write(self, folder: Path, text: str, test: str) -> None: ...

    @abstractmethod
    def _build(self, batch: Path, folders: Sequence[Path]) -> list[Finished]: ...

    def _command(self, folder: Path) -> list[str | Path]:
        return [folder / "program"]

    def run(self, programs: Sequence[tuple[Task, str]]) -> list[Outcome]:
        attempts = self._attempt([(text, task.tests["test"]) for task, text in programs if task.tests])
        return [outcome for outcome, _ in attempts]

    def _attempt(self, programs: Sequence[tuple[str, str]]) -> list[tuple[Outcome, Finished]]:
        with TemporaryDirectory(dir=self._folder) as batch:
            folders = [Path(batch, str(number)) for number in range(len(programs))]
            for folder, (text, test) in zip(folders, programs, strict=True):
                folder.mkdir()
                self._write(folder, text, test)
            builds = zip(folders, self._build(Path(batch), folders), strict=True)
            return [(Outcome.NO_BUILD, build) if build.status else self._test(at) for at, build in builds]

    def _test(self, folder: Path) -> tuple[Outcome, Finished]:
        ran = self._sandbox.run(
            self._command(folder), folder, cpu_seconds=_RUN_SECONDS, readable=self._readable
        )
        return Outcome.TIMEOUT if ran.timed_out else Outcome.FAIL if ran.status else Outcome.PASS, ran

    def _compile(self, arguments: Sequence[str | Path], folder: Path) -> Finished:
        command = [self._tool, *arguments]
        return self._sandbox.run(command, folder, cpu_seconds=_BUILD_SECONDS, readable=self._readable)

    def _require(self, finished: Finished) -> None:
        if finished.status:
            raise GtcwError(f"the tests need {self.needs}; a trial program failed: {finished.errors[:300]}")


class CppRunner(_Compiled):
    tool = "g++"
    needs = "g++ with the Boost and OpenSSL headers"
    probe = ("#include <boost/any.hpp>\n#include <openssl/md5.h>\n", "int main() { assert(true); }")
    _FLAGS = ("-std=c++17", "-w", "-pipe")
    # Not <cstring>: its strlen would answer the tests of the task with that name.
    _HEADERS = (
        "algorithm assert.h cctype climits cmath iostream list map math.h numeric queue set sstream "
        "stack stdio.h stdlib.h string unordered_map unordered_set vector"
    )

    def _set_up(self) -> None:
        # Precompiled, since parsing these is most of each build.
        self._header = self._folder / "common.h"
        includes = "".join(f"#include <{name}>\n" for name in self._HEADERS.split())
        self._header.write_text(includes + "using namespace std;\n")
        self._require(self._compile([*self._FLAGS, "-x", "c++-header", self._header], self._folder))

    def _write(self, folder: Path, text: str, test: str) -> None:
        source = f"#define main example_main\n{text}\n#undef main\n{test}"
        (folder / "program.cpp").write_text(source, "utf-8")

    def _build(self, batch: Path, folders: Sequence[Path]) -> list[Finished]:
        arguments = [*self._FLAGS, "-include", str(self._header), "program.cpp", "-o", "program", "-lcrypto"]
        return [self._compile(arguments, folder) for folder in folders]


class JavaRunner(_Compiled):
    tool = "java"
    needs = "a Java development kit, version 17 or later"
    probe = (
        "class Solution {}",
        "public class Main { public static void main(String[] a) { new Solution(); } }",
    )
    _FLAGS = ("-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData", "-Xms16m", "-Xmx1g")
    _PACKAGES = ("util", "util.function", "util.regex", "util.stream", "math", "security")
    _HEAD = re.compile(r"^(?:import|package) .*;", re.MULTILINE)

    def _set_up(self) -> None:
        self._builder = shutil.copy(Path(__file__).with_name("BuildEach.java"), self._folder)

    def _write(self, folder: Path, text: str, test: str) -> None:
        common = "".join(f"import java.{package}.*;\n" for package in self._PACKAGES)
        own = "".join(line + "\n" for line in self._HEAD.findall(text) if line.startswith("import"))
        body = self._HEAD.sub("", text)
        # The tests are `Main` and look for `Solution`, whatever an instructed model called its class.
        classes = re.findall(r"^(?:public |final )*class (\w+)", body, re.MULTILINE)
        if not classes:
            body = f"class Solution {{\n{body}\n}}"
        elif "Solution" not in classes:
            body = re.sub(rf"\b{classes[0]}\b", "Solution", body)
        body = re.sub(r"(?:public )?class Main\b", "class Example", body)
        (folder / "Solution.java").write_text(common + own + body, "utf-8")
        (folder / "Main.java").write_text(common + test, "utf-8")

    def _build(self, batch: Path, folders: Sequence[Path]) -> list[Finished]:
        self._require(self._compile([*self._FLAGS, self._builder, *folders], batch))
        return [Finished(int(not (folder / "built").exists()), False, "") for folder in folders]

    def _command(self, folder: Path) -> list[str | Path]:
        return [self._tool, *self._FLAGS, "-ea", "-cp", folder, "Main"]


class GoRunner(_Compiled):
    tool = "go"
    needs = "Go, with testify's sources under GOPATH or /usr/share/gocode"
    probe = ("", "func TestNothing(t *testing.T) { assert.True(t, true) }")
    _PACKAGES = (
        "bytes crypto/md5 encoding/hex errors fmt math math/big math/bits math/rand reflect regexp sort "
        "strconv strings testing time unicode unicode/utf8 github.com/stretchr/testify/assert"
    )

    def _set_up(self) -> None:
        roots = [*filter(None, os.environ.get("GOPATH", "").split(os.pathsep)), "/usr/share/gocode"]
        self._readable += [Path(root, "src") for root in roots]
        self._cache = cache_folder("go-build")
        self._variables = {
            "GO111MODULE": "off",
            "GOPATH": os.pathsep.join(roots),
            "GOCACHE": str(self._cache),
            "CGO_ENABLED": "0",
            "GOMAXPROCS": "1",
            "GOGC": "off",
        }

    def _write(self, folder: Path, text: str, test: str) -> None:
        (folder / "program.go").write_bytes(self._with_imports(text))
        (folder / "program_test.go").write_bytes(self._with_imports(test))

    def _with_imports(self, text: str) -> bytes:
        """Go refuses an unused import as it does a missing one, so import exactly what is used."""
        source = bytearray(text.encode())
        root = parse(bytes(source), "go")
        paths, used = [path.encode() for path in self._PACKAGES.split()], set()
        for node in walk(root):
            if node.type == "import_spec" and (path := node.child_by_field_name("path")):
                paths.append((path.text or b"").strip(b'"'))
            elif node.type in ("selector_expression", "qualified_type"):
                used.add(node.children[0].text)
        for node in reversed(root.children):
            if node.type in ("package_clause", "import_declaration"):
                del source[node.start_byte : node.end_byte]
        by_name = {path.rpartition(b"/")[2]: path for path in paths}
        imports = b"".join(b'import "%s"\n' % path for name, path in by_name.items() if name in used)
        return b"package main\n" + imports + source

    def _build(self, batch: Path, folders: Sequence[Path]) -> list[Finished]:
        # Only the compiler may write to the build cache; the program then runs without it.
        return [
            self._sandbox.run(
                [self._tool, "test", "-c", "-vet=off", "-ldflags=-s -w", "-o", "program"],
                folder,
                cpu_seconds=_BUILD_SECONDS,
                readable=self._readable,
                writable=[self._cache],
                variables=self._variables,
            )
            for folder in folders
        ]
