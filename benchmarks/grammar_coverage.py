"""The share of lexemes that the recogniser admits, in files that tree-sitter parses without an error.

python benchmarks/grammar_coverage.py FOLDER... [--files N] [--show N]
"""

import argparse
import random
from collections import defaultdict
from pathlib import Path

import tree_sitter

from gtcw.grammar.lexemes import Role
from gtcw.grammar.profile import language_of_path, profile_for
from gtcw.grammar.reader import reader_for
from gtcw.grammar.recogniser import REJECTED


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--files", type=int, default=300, help="files to draw for each language")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--show", type=int, default=0, help="print the first rejection of this many files")
    arguments = parser.parse_args()
    paths = defaultdict(list)
    for path in sorted(path for folder in arguments.folders for path in folder.rglob("*")):
        if path.is_file() and (language := language_of_path(path)) and profile_for(language).wheel:
            paths[language].append(path)
    for language, candidates in sorted(paths.items()):
        reader = reader_for(language)
        tree_parser = tree_sitter.Parser(reader.profile.tree_sitter_language())
        files = total = rejected = shown = 0
        for path in random.Random(arguments.seed).sample(candidates, min(len(candidates), arguments.files)):
            source = path.read_bytes()
            if tree_parser.parse(source).root_node.has_error:
                continue
            lexemes, _ = reader.read_text(source)
            misses = (lexemes["signature"] == REJECTED).nonzero()[0]
            files += 1
            total += int((lexemes["role"] >= Role.SEPARATOR).sum())
            rejected += len(misses)
            if len(misses) and (shown := shown + 1) <= arguments.show:
                end = int(lexemes["length"][: misses[0] + 1].sum()) - 1
                print(f"  {len(misses)} in {path.name}, first {source[max(0, end - 70) : end]!r}")
        print(f"{language:11} {files:4} files {total:8} lexemes {1 - rejected / max(total, 1):.3%} admitted")


if __name__ == "__main__":
    main()
