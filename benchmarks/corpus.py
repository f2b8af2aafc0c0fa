"""How fast `nld check` reads and reviews a corpus, start-up included."""

import csv
import random
import shutil
import tempfile
from importlib.resources import files
from pathlib import Path

from benchmarks.timing import DATA, NLD, command_cost, print_table

DOCUMENTS = 100_000


def essays():
    """Texts of 150 words, drawn from the sample's, with a near-copy in every hundred."""
    with (files("nld_dask") / "sample" / "essays.csv").open(encoding="utf-8") as sample:
        words = [word for row in csv.DictReader(sample) for word in row["text"].split()]
    generator = random.Random(0)
    chosen = []
    for number in range(DOCUMENTS):
        chosen = ["Well,", *chosen[1:]] if number % 100 == 1 else generator.choices(words, k=150)
        yield f"essay{number}", f"L{number // 100 % 10}", " ".join(chosen)


def write_corpora(folder):
    with (folder / "table.csv").open("w", encoding="utf-8", newline="") as table:
        writer = csv.writer(table)
        writer.writerow(["id", "label", "text"])
        for name, label, text in essays():
            writer.writerow([name, label, text])
            path = folder / "files" / label / f"{name}.txt"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
    shutil.make_archive(str(folder / "files"), "zip", folder / "files")


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_corpora(folder)
        cases = [
            ("files of 150 words", folder / "files", DOCUMENTS),
            ("the same in a zip archive", folder / "files.zip", DOCUMENTS),
            ("the same in a CSV file", folder / "table.csv", DOCUMENTS),
        ]
        if DATA.is_dir():
            cases.append(("Gutenberg novels, 4.2 million words", DATA / "novels", 25))
        rows = []
        for name, path, count in cases:
            cost = command_cost(NLD, "check", path, "--quiet")
            rows.append([name, f"{count:,}", cost.cpu, cost.wall, round(cost.megabytes)])
    print_table(["Corpus", "Documents", "CPU seconds", "Wall seconds", "Peak MB"], rows)


if __name__ == "__main__":
    main()
