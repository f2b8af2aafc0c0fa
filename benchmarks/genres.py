"""One suite of genres, for measuring verification and attribution beyond a single corpus.

    python -m benchmarks.genres CORPORA OUT [GENRE ...]

It writes `OUT/GENRE.csv`. No corpus is part of the project. Each subfolder of CORPORA holds a
public GitHub repository, of which only the part named here is read:

    cmcc     SALT-NLP/demonstrated-feedback   benchmarks/cmcc/*/Correlated
    jstylo   psal/jstylo                      jsan_resources/corpora/{amt,enron_demo}
    peps     python/peps                      peps/pep-*.rst
    pan      mikekestemont/ruzicka            data/2014/en_essays
    outfox   ryuryukke/OUTFOX                 data/*/test
    cowsl2h  ucdaviscl/cowsl2h                csv

Two subfolders hold a release from within a repository:

    fce      the contents of dataset/UD_English-ESL/fce-released-dataset in
             tomelf/CNIT623-Native-Language-Identification-On-English-Learner-Dataset
    locness  data/LOCNESS-corpus.zip of stephen-cheng/grammar_correction_with_bert, unpacked

The novelists and the Federalist come from the benchmarks' data folder. Texts keep their layout, and
long ones are cut. Large corpora give a seeded choice, so that a genre parses in about a minute.
"""

import argparse
import pickle
import re
from email import message_from_string
from functools import partial
from hashlib import sha256
from pathlib import Path

import pandas as pd
from lxml import etree
from scipy.cluster.hierarchy import DisjointSet

from benchmarks.timing import DATA

COLUMNS = ["id", "writer", "work", "genre", "subject", "role", "first_language", "text"]
"""Texts of one `work` come from one book or document. An empty cell is not known.

The `role` is `ordinary`, `obfuscation`, `imitation`, `disputed` or `machine`.
"""
SEED = 0
LEAST_WORDS, CUT_WORDS, LONG_WORDS = 20, 1000, 1200


def cut(text):
    """A long text, up to the first end of a sentence or paragraph after `CUT_WORDS` words."""
    words = list(re.finditer(r"\S+", text))
    if len(words) <= LONG_WORDS:
        return text
    end = re.compile(r"[.!?][\"'”’)]*(?=\s)|\n\s*\n|\Z").search(text, words[CUT_WORDS - 1].start())
    return text[: end.end()]


def choose(names, count):
    """A seeded choice that depends on neither the names' order nor a library's version."""
    return sorted(set(names), key=lambda name: sha256(f"{SEED} {name}".encode()).digest())[:count]


def some_writers(texts, count, *, least_texts):
    enough = texts[texts.groupby("writer").id.transform("size") >= least_texts]
    return enough[enough.writer.isin(choose(enough.writer, count))]


def some_of_each(texts, group, column, count):
    """The rows of at most `count` values of a column in each group."""
    chosen = [name for _, names in texts.groupby(group)[column] for name in choose(names, count)]
    return texts[texts[column].isin(chosen)]


def cmcc(corpora, kind):
    """A writer reuses sentences on one subject in other genres, so keep subjects apart."""
    rows = []
    for path in (corpora / "cmcc/benchmarks/cmcc" / kind / "Correlated").glob("*.txt"):
        writer, subject = re.fullmatch(r"(S\d+)[A-Z]\d([A-Z])\d", path.stem).groups()
        text = path.read_text("cp1252").replace("\x1a", "")
        rows.append({"id": path.stem, "writer": writer, "subject": subject, "text": text})
    return pd.DataFrame(rows)


def brennan_greenstadt(corpora):
    """A name such as `aa_02_1_2` is taken for a second passage, which starts in document 1."""
    rows = []
    for path in (corpora / "jstylo/jsan_resources/corpora/amt").glob("*/*.txt"):
        writer, kind, *documents = path.stem.split("_")
        row = {"id": path.stem, "writer": writer, "text": path.read_text("utf-8-sig")}
        if kind.isdigit():
            rows.append(row | {"work": f"{writer}_{documents[0]}"})
        elif kind in ("obfuscation", "imitation"):
            rows.append(row | {"work": f"{writer}_{kind}", "role": kind})
    return pd.DataFrame(rows)


def enron(corpora):
    """Each text is several messages run together, without their line breaks."""
    rows = []
    for path in (corpora / "jstylo/jsan_resources/corpora/enron_demo").glob("*/*.txt"):
        writer, text = path.parent.name, path.read_text("utf-8")
        rows.append({"id": f"{writer}_{path.stem}", "writer": writer, "text": text})
    return pd.DataFrame(rows)


def prose_of(source):
    """A PEP's running paragraphs, without headings, lists, tables, code or the closing matter."""
    body = re.split(r"\n(?:Copyright|References|Acknowledge?ments)\n[=-]{3}", source)[0]
    paragraphs = []
    for block in re.split(r"\n\s*\n", body):
        is_running = re.match(r"[A-Z]|``\w|:\w+:`", block) and not re.search(r"\n[\s=~*-]", block)
        text = " ".join(block.split())
        text = re.sub(r":(pep|rfc):`(\d+)[^`<]*`", lambda m: f"{m[1].upper()} {m[2]}", text)
        text = re.sub(r" ?<[^<>`]+>(?=`)|(?::[\w+.-]+)+:(?=`)| ?\[[^\]]+\]_", "", text)
        text = re.sub(r"(?<!`)`__?|`~?|\*", "", text).replace("::", ":")
        if is_running and len(text.split()) >= 10 and text.endswith((".", "?", "!", ":", ")")):
            paragraphs.append(text)
    return "\n\n".join(paragraphs)


def peps(corpora):
    """Up to six PEPs of 300 words or more by each sole author who has three."""
    rows = []
    for path in (corpora / "peps/peps").glob("pep-*.rst"):
        pep = message_from_string(path.read_text("utf-8"))
        authors = re.sub(r"<[^>]*>|\([^)]*\)|, Jr\.", "", pep["Author"]).strip(" ,\n")
        text = prose_of(pep.get_payload())
        # Release schedules and elections are copied from one year to the next.
        is_formula = re.search("Release Schedule|election", pep["Title"], re.IGNORECASE)
        if not re.search(r"[,\n]| and ", authors) and not is_formula and len(text.split()) >= 300:
            rows.append({"id": path.stem, "writer": authors, "text": text})
    return some_of_each(some_writers(pd.DataFrame(rows), 60, least_texts=3), "writer", "id", 6)


def novelists(_corpora):
    return pd.read_csv(DATA / "novelists.csv").rename(columns={"label": "writer", "group": "work"})


def federalist(_corpora):
    papers = pd.read_csv(DATA / "federalist.csv", dtype=str).rename(columns={"label": "writer"})
    return papers.assign(role=papers.writer.isna().map({True: "disputed", False: "ordinary"}))


def pan_essays(corpora):
    """Writers as far as the answers and the texts that problems share can show them.

    Texts under one name have one writer, but one writer may have several names.
    """
    names, writers = {}, DisjointSet()
    for truth in sorted((corpora / "pan/data/2014/en_essays").glob("*/truth.txt")):
        for problem, answer in map(str.split, truth.read_text("utf-8-sig").splitlines()):
            paths = (truth.parent / problem).glob("*.txt" if answer == "Y" else "known*.txt")
            linked = []
            for path in sorted(paths):
                name = f"{truth.parent.name}_{problem}_{path.stem}"
                linked.append(names.setdefault(path.read_text("utf-8-sig").strip(), name))
                writers.add(linked[-1])
                writers.merge(linked[0], linked[-1])
    rows = [
        {"id": name, "writer": min(writers.subset(name)).rpartition("_")[0], "text": text}
        for text, name in names.items()
    ]
    return some_of_each(some_writers(pd.DataFrame(rows), 100, least_texts=3), "writer", "id", 6)


def fce(corpora):
    """Both answers of up to 70 writers of each first language, as they were written."""
    rows = []
    for path in (corpora / "fce/dataset").glob("*/doc*.xml"):
        script = etree.parse(path)
        etree.strip_elements(script, "c", with_tail=False)
        writer = {"writer": path.stem, "first_language": script.findtext(".//language")}
        for answer in script.xpath(".//answer1 | .//answer2"):
            text = "\n\n".join("".join(paragraph.itertext()) for paragraph in answer.iter("p"))
            subject = f"{path.parent.name}_{answer.findtext('question_number')}"
            name = f"{path.stem}_{answer.tag}"
            rows.append(writer | {"id": name, "subject": subject, "text": text})
    answers = some_writers(pd.DataFrame(rows), None, least_texts=2)
    return some_of_each(answers, "first_language", "writer", 70)


class DataUnpickler(pickle.Unpickler):
    """Loads lists of strings, and nothing that could run code."""

    def find_class(self, module, name):
        raise pickle.UnpicklingError(f"{module}.{name} is not plain data")


def outfox(corpora, model=None):
    """Essays on the same 250 tasks by a language model, or by pupils who are not named."""
    name = f"{model}/test/test_lms.pkl" if model else "common/test/test_humans.pkl"
    with (corpora / "outfox/data" / name).open("rb") as file:
        essays = DataUnpickler(file).load()
    rows = [
        {"id": f"{model or 'pupil'}_{task}", "subject": f"task{task}", "text": essays[task]}
        for task in choose(range(len(essays)), 250)
    ]
    return pd.DataFrame(rows).assign(writer=model, role="machine" if model else "ordinary")


def locness(corpora):
    """The essays that have a header. Its number does not name a writer."""
    rows = []
    for path in (corpora / "locness/LOCNESS-corpus").glob("*.txt"):
        essays = re.split(r"<ICLE[^>]*>", path.read_text("cp1252"))[1:]
        for number, essay in enumerate(essays, start=1):
            text = re.sub(r"<(?:quote|\*|R|\?)>", "", essay).replace("\x1e", "-")
            rows.append({"id": f"{path.stem}_{number}", "first_language": "English", "text": text})
    return pd.DataFrame(rows)


def cowsl2h(corpora):
    """Essays in Spanish by up to 120 learners of each of the three commonest first languages."""
    paths = (corpora / "cowsl2h/csv").glob("*.csv")
    essays = pd.concat(pd.read_csv(path, dtype=str).assign(file=path.stem) for path in paths)
    columns = {"id": "writer", "prompt": "subject", "essay": "text"}
    essays = essays.rename(columns=columns).reset_index(drop=True)
    essays["id"] = essays.writer + "_" + essays.file
    essays["first_language"] = essays["l1 language"].str.strip().str.title()
    essays = essays[essays.first_language.isin(["English", "Mandarin", "Spanish"])]
    essays = essays[essays.groupby("writer").first_language.transform("nunique") == 1]
    return some_of_each(some_writers(essays, None, least_texts=2), "first_language", "writer", 120)


CMCC_KINDS = "Blogs", "Chat", "Discussion", "Emails", "Essays", "Interviews"
AUTHORS = {f"cmcc-{kind.lower()}": partial(cmcc, kind=kind) for kind in CMCC_KINDS} | {
    "brennan-greenstadt": brennan_greenstadt,
    "enron": enron,
    "peps": peps,
    "novelists": novelists,
    "federalist": federalist,
    "pan-essays": pan_essays,
}
"""The genres in which the task is to tell writers apart."""
GENRES = AUTHORS | {
    "fce": fce,
    "outfox-pupils": outfox,
    "outfox-chatgpt": partial(outfox, model="chatgpt"),
    "outfox-davinci": partial(outfox, model="text_davinci_003"),
    "outfox-flan": partial(outfox, model="flan_t5_xxl"),
    "locness": locness,
    "cowsl2h": cowsl2h,
}


def read_genre(corpora, genre):
    """A genre's texts with `COLUMNS`, in order of id, without very short or repeated ones."""
    texts = GENRES[genre](Path(corpora)).reindex(columns=COLUMNS).astype("string").fillna("")
    texts = texts.assign(
        genre=genre,
        work=texts.work.where(texts.work != "", texts.id),
        role=texts.role.replace("", "ordinary"),
        text=texts.text.map(cut).str.strip(),
    )
    texts = texts[texts.text.str.count(r"\S+") >= LEAST_WORDS]
    return texts.sort_values("id").drop_duplicates("text", ignore_index=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpora", type=Path, help="the folder with a subfolder for each corpus")
    parser.add_argument("out", type=Path, help="the folder for the tables")
    parser.add_argument("genres", nargs="*", metavar="GENRE", help=", ".join(GENRES))
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    for genre in arguments.genres or GENRES:
        texts = read_genre(arguments.corpora, genre)
        texts.to_csv(arguments.out / f"{genre}.csv", index=False)
        writers, words = texts.writer[texts.writer != ""].nunique(), texts.text.str.count(r"\S+")
        print(f"{genre}: {len(texts):,} texts, {writers} known writers, {words.sum():,} words")


if __name__ == "__main__":
    main()
