"""How often a completion is marked in its file's language when the client does not name the file.

python benchmarks/language_guess.py FOLDER... [--files N]

`kept` is the share of the next 300 bytes' sites that the guessed language shares with the true one.
"""

import argparse
import random
import time
from collections import Counter, defaultdict
from pathlib import Path

from gtcw.generation.guessing import guess_language
from gtcw.grammar.profile import language_of_path, profile_for
from gtcw.mark.sites import read_sites


def sites_after(source: bytes, cut: int, language: str) -> set[int]:
    sites = read_sites(source[: cut + 300], language)
    return set(sites.digests[sites.starts >= cut].tolist())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--files", type=int, default=200, help="files to draw for each language")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    paths = defaultdict(list)
    for path in sorted(path for folder in arguments.folders for path in folder.rglob("*")):
        language = language_of_path(path)
        if language and profile_for(language).wheel and path.is_file() and 500 < path.stat().st_size < 50_000:
            paths[language].append(path)
    for language, candidates in sorted(paths.items()):
        chance = random.Random(arguments.seed)
        guesses: Counter[str] = Counter()
        kept = total = seconds = 0.0
        for path in chance.sample(candidates, min(len(candidates), arguments.files)):
            source = path.read_bytes()
            cut = chance.randrange(len(source) - 300)
            start = time.process_time()
            guess = guess_language(source[:cut], source[cut + 300 :])
            seconds += time.process_time() - start
            guesses[guess] += 1
            true = sites_after(source, cut, language)
            kept += len(true & sites_after(source, cut, guess))
            total += len(true)
        count = guesses.total()
        print(
            f"{language:11} {count} files, kept {kept / total:.1%}, {seconds / count * 1e3:.1f} ms",
            dict(guesses),
        )


if __name__ == "__main__":
    main()
