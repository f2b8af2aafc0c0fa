"""A trained system: linear in its weighted features, so that each verdict can be taken apart.

Its folder holds `model.json` and the Parquet tables that this names. A table is named after its
content and the manifest is written last, so the model that a folder holds stays whole until the
next is complete.
"""

import hashlib
import io
import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import scipy
from scipy.sparse import csr_array

from nld_dask import __version__
from nld_dask.analyses.classify.learning.calibration import DEFAULT_PRECISION, Calibration
from nld_dask.analyses.classify.learning.fingerprints import Fingerprints
from nld_dask.analyses.classify.learning.oddity import (
    Oddity,
    document_means,
    familiarity,
    fit_oddity,
    least_familiarity,
)
from nld_dask.analyses.classify.learning.outsiders import Outsiders
from nld_dask.analyses.classify.learning.system import System
from nld_dask.analyses.classify.learning.weighting import Weighting, weigh
from nld_dask.base import files
from nld_dask.base.arrays import (
    Floats,
    Ints,
    Strings,
    as_strings,
    numbers_in,
)
from nld_dask.base.errors import NldError
from nld_dask.base.migrations import current_model
from nld_dask.features.bands import Band, BandSource, by_document, stacked
from nld_dask.features.family import Counts, ParsedDocuments
from nld_dask.features.recipe import Recipe
from nld_dask.parser.folder import runtime_version

MANIFEST = "model.json"
FORMAT, FORMAT_VERSION = "nld-model", 3
_TABLE_NAME = re.compile(r"(weights|fingerprints)-[0-9a-f]{24}\.parquet")


class Evidence(NamedTuple):
    """What a model finds in each of some documents."""

    scores: Floats
    """A column for each label."""
    familiarity: Floats
    """The cosine between the document and the mean training document."""
    words: Ints
    oddity: Floats
    """How unusual the document is for the training texts, as a z-score. NaN if it is not known."""


@dataclass(frozen=True, eq=False)
class Model:
    system: System
    recipe: Recipe
    labels: tuple[str, ...]
    weightings: tuple[Weighting, ...]
    weights: Floats
    """A row for each feature of each family, and a column for each label (float32)."""
    intercept: Floats
    mean: Floats
    """The mean weighted value of each feature in the labels' texts, or a sample (float32)."""
    calibration: Calibration
    least_words: int
    least_familiarity: float = -2.0
    """The cosine with `mean` below which a text is of another kind altogether."""
    precision: float = DEFAULT_PRECISION
    """The least probability at which a text is decided, unless the user asks for another."""
    outsiders: Outsiders | None = None
    """None where the model could not be tested on texts of no label, as with two labels."""
    closed_set: bool = False
    """True if its job says that every text has one of the labels."""
    fingerprints: Fingerprints | None = None
    """None where it cannot recognise its training texts."""
    oddity: Oddity | None = None
    """None where it does not know its training texts' register."""

    @property
    def feature_count(self) -> int:
        return len(self.weights)

    def features(self, family: str) -> Strings:
        """The features of one family that the model uses."""
        return self.weightings[self.system.features.index(family)].features

    def count(self, documents: ParsedDocuments) -> Band:
        """The counts of those features in some documents."""
        rows = documents.by_sentence() if self.system.votes else documents
        counts = {
            name: self.recipe.features[name].transform(rows, self.features(name))
            for name in self.system.features
        }
        return Band(counts, documents.starts if self.system.votes else np.arange(len(rows) + 1))

    def evidence(self, source: BandSource, words: Ints) -> Evidence:
        """Score documents with these numbers of words. Features are matched by name."""
        band, words = source.load(), np.asarray(words)
        matrix = weigh(self.weightings, band)
        scores = self._scores(matrix, band.starts)
        cosines, oddity = familiarity(matrix, self.mean, band.starts), np.full(len(words), np.nan)
        if self.oddity is not None:
            oddity = self.oddity.z_scores(band, cosines, words)
        return Evidence(scores, cosines, words, oddity)

    def markers(self, band: Band) -> Counts:
        """Each document's counts of the main family, among which the register's markers are."""
        family = self.system.main_family
        return Counts(self.features(family), by_document(band, family, self.features(family)))

    def with_usual_texts(
        self, markers: Sequence[Counts], cosines: Floats, units: Ints, words: Ints
    ) -> "Model":
        """The model that takes some texts for usual, given their held-out familiarity."""
        counts = Counts(markers[0].features, stacked([part.matrix for part in markers]))
        oddity = fit_oddity(self.system.main_family, counts, cosines, units, words)
        return replace(self, oddity=oddity, least_familiarity=least_familiarity(cosines))

    def probabilities(self, band: Band, words: Ints) -> Floats:
        return self.calibration.probabilities(self.evidence(band, words).scores)

    @property
    def knows_none(self) -> bool:
        """Whether it has learnt "none of these" from a reference."""
        return self.outsiders is not None and self.outsiders.source == "reference"

    @property
    def knows_prior(self) -> bool:
        """False where the scores include a prior that was not stored."""
        return self.system.balanced or self.calibration.log_prior is not None

    def without_prior(self, scores: Floats) -> Floats:
        """The scores if all labels were equally likely beforehand.

        Where the prior is not known, the mean training text's scores stand in for it. They lean at
        least as far towards the large labels, so they serve to withhold a verdict, not for a ratio.
        """
        if self.system.balanced:
            return scores
        if self.calibration.log_prior is not None:
            logarithms = np.array(self.calibration.log_prior)
            prior: Floats = (logarithms - logarithms.mean()) / self.calibration.inverse_temperature
        else:
            prior = self._scores(self.mean[None], np.array([0, 1]))
        unbiased: Floats = scores - prior
        return unbiased

    def _scores(self, matrix: csr_array | Floats, starts: Ints) -> Floats:
        scores: Floats = matrix @ self.weights + self.intercept
        return _voted(scores, starts, self.system.vote) if self.system.votes else scores

    def weight_table(self, rows: slice = slice(None)) -> pa.Table:
        """Each feature's `family`, `feature` and `mean`, and a `weight:` column for each label."""
        names, by_label = self._names(np.arange(len(self.mean))[rows]), self.weights[rows].T.copy()
        weights = {
            f"weight:{label}": column for label, column in zip(self.labels, by_label, strict=True)
        }
        return pa.table({**names, "mean": self.mean[rows], **weights})

    def contributions(
        self, band: Band, label: str, against: str, words: Ints
    ) -> tuple[pa.Table, float]:
        """Why one text, whose pieces are the documents of `band`, is more one label than another.

        Gives each feature that the text has (`family`, `feature`, `value`, `contribution`), from
        the strongest for `label` to the strongest against it, and a constant. Together they sum
        to the difference of the two scores, in natural log odds. Where the system votes, that
        holds for each sentence, and the votes are no sum.
        """
        shares = np.ones(band.starts[-1]) if self.system.votes else np.maximum(words, 1)
        values = weigh(self.weightings, band).T @ (shares / shares.sum())
        first, second = self.labels.index(label), self.labels.index(against)
        present, factor = np.flatnonzero(values), self.calibration.inverse_temperature
        pulls = np.float64(self.weights[present, first]) - self.weights[present, second]
        parts = factor * pulls * values[present]
        order = np.argsort(-parts, kind="stable")
        columns = {"value": values[present[order]], "contribution": parts[order]}
        constant = factor * float(self.intercept[first] - self.intercept[second])
        return pa.table({**self._names(present[order]), **columns}), constant

    def _names(self, columns: Ints) -> dict[str, Strings]:
        features = [weighting.features for weighting in self.weightings]
        family = np.repeat(np.arange(len(features)), [len(names) for names in features])
        return {
            "family": as_strings(self.system.features).take(family[columns]),
            "feature": pa.concat_arrays([as_strings([]), *features]).take(columns),
        }


def _voted(scores: Floats, starts: Ints, vote: str) -> Floats:
    """The log of each label's share of a document's votes."""
    shares = document_means(scipy.special.softmax(scores, axis=1), starts)
    sizes = np.diff(starts)[:, None]
    if vote == "one":
        best = np.equal.outer(scores.argmax(axis=1), np.arange(scores.shape[1]))
        # A mean probability is less than one vote, so it only breaks ties.
        shares = (sizes * document_means(best, starts) + shares) / (sizes + 1)
    logarithms: Floats = np.log(shares + 1e-12)
    return logarithms


def model_files(model: Model, weights_a_row_group: int = 2**24) -> dict[str, bytes]:
    """The name and content of each file, in the order in which they must be written.

    With many labels the weights are large, so they are written and read a row group at a time.
    """
    tables = {"weights": _weights_file(model, weights_a_row_group)}
    if model.fingerprints is not None:
        tables["fingerprints"] = model.fingerprints.file
    names = {kind: _name_of(kind, content) for kind, content in tables.items()}
    manifest = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "written_by": __version__,
        "onnxruntime": runtime_version(),
        "table": names["weights"],
        "fingerprints": names.get("fingerprints"),
        "system": model.system.model_dump(mode="json"),
        "labels": model.labels,
        "families": [
            {"method": part.method, "weight": part.weight, "features": len(part.features)}
            for part in model.weightings
        ],
        "intercept": model.intercept.tolist(),
        "calibration": model.calibration._asdict(),
        "least_words": model.least_words,
        "least_familiarity": model.least_familiarity,
        "precision": model.precision,
        "outsiders": model.outsiders and model.outsiders._asdict(),
        "closed_set": model.closed_set,
        "oddity": model.oddity and model.oddity.as_json(),
        "recipe": model.recipe.model_dump(mode="json"),
    }
    return {names[kind]: tables[kind] for kind in tables} | {MANIFEST: files.json_bytes(manifest)}


def save_model(contents: Mapping[str, bytes], url: str) -> None:
    """Put a model's files in a folder, in place of any model there."""
    earlier = _read_manifest(url) if files.exists(files.join(url, MANIFEST)) else {}
    names = [str(earlier.get(key)) for key in ("table", "fingerprints")]
    files.publish(url, contents, [name for name in names if _TABLE_NAME.fullmatch(name)])


def model_folder(url: str) -> str:
    """Where the model lies, given its own folder or a run's."""
    for folder in (url, files.join(url, "model")):
        if files.exists(files.join(folder, MANIFEST)):
            return folder
    cause = f"has no {MANIFEST}" if files.exists(url) else "does not exist"
    raise NldError(f"{url} {cause}; give the folder that `nld train` or `nld run` wrote")


def load_model(url: str) -> Model:
    folder = model_folder(url)
    manifest = _read_manifest(folder)
    if manifest.get("format_version") not in range(1, FORMAT_VERSION + 1):
        raise NldError(
            f"the model in {url} has format version {manifest.get('format_version')} and this nld "
            f"reads up to {FORMAT_VERSION}; upgrade nld_dask or train the model again"
        )
    try:
        return _model(
            current_model(manifest), lambda name: files.read_bytes(files.join(folder, name))
        )
    except (FileNotFoundError, KeyError, TypeError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise NldError(f"the model in {url} is damaged ({cause}); train it again") from error


def model_from(contents: Mapping[str, bytes]) -> Model:
    """The inverse of `model_files`."""
    return _model(json.loads(contents[MANIFEST]), contents.__getitem__)


def _read_manifest(folder: str) -> dict[str, Any]:
    url = files.join(folder, MANIFEST)
    try:
        manifest = files.read_json(url)
    except (json.JSONDecodeError, UnicodeDecodeError):
        manifest = None
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        raise NldError(f"{url} is not the manifest of an nld model; use another folder")
    return manifest


def _name_of(kind: str, table: bytes) -> str:
    return f"{kind}-{hashlib.sha256(table).hexdigest()[:24]}.parquet"


def _weights_file(model: Model, weights_a_row_group: int) -> bytes:
    centre = np.concatenate([np.zeros(0, np.float32), *(part.centre for part in model.weightings)])
    scale = np.concatenate([np.zeros(0, np.float32), *(part.scale for part in model.weightings)])

    def part(rows: slice) -> pa.Table:
        table = model.weight_table(rows).append_column("centre", pa.array(centre[rows]))
        return table.append_column("scale", pa.array(scale[rows]))

    sink, schema = io.BytesIO(), part(slice(0)).schema
    step = weights_a_row_group // len(model.labels)
    with pq.ParquetWriter(sink, schema, compression="zstd", use_dictionary=["family"]) as writer:
        for first in range(0, model.feature_count, step):
            writer.write_table(part(slice(first, first + step)))
    return sink.getvalue()


def _checked_table(kind: str, name: str, read: Callable[[str], bytes]) -> bytes:
    if not _TABLE_NAME.fullmatch(name):
        raise ValueError(f"{name!r} is not the name of a table")
    data = read(name)
    if _name_of(kind, data) != name:
        raise ValueError(f"{name} has changed since it was written")
    return data


def _weights_in(file: pq.ParquetFile, labels: tuple[str, ...]) -> Floats:
    weights, first = np.empty((file.metadata.num_rows, len(labels)), np.float32), 0
    for group in range(file.num_row_groups):
        part = file.read_row_group(group, use_threads=False)
        by_label = np.array([numbers_in(part[f"weight:{label}"]) for label in labels])
        weights[first : first + len(part)], first = by_label.T, first + len(part)
    return weights


def _model(manifest: dict[str, Any], read: Callable[[str], bytes]) -> Model:
    file = pq.ParquetFile(pa.BufferReader(_checked_table("weights", manifest["table"], read)))
    table = file.read(["feature", "mean", "centre", "scale"], use_threads=False)
    system, labels = System.model_validate(manifest["system"]), tuple(manifest["labels"])
    features = as_strings(table["feature"])
    centre, scale = numbers_in(table["centre"]), numbers_in(table["scale"])
    weightings, start = [], 0
    for family, entry in zip(system.features, manifest["families"], strict=True):
        part = slice(start, start + entry["features"])
        learnt = features[part], centre[part], scale[part]
        weightings.append(Weighting(family, entry["method"], entry["weight"], *learnt))
        start = part.stop
    fingerprints = manifest["fingerprints"]
    return Model(
        system,
        Recipe.model_validate(manifest["recipe"]),
        labels,
        tuple(weightings),
        _weights_in(file, labels),
        np.array(manifest["intercept"]),
        numbers_in(table["mean"]),
        Calibration(**manifest["calibration"]),
        manifest["least_words"],
        manifest["least_familiarity"],
        manifest["precision"],
        Outsiders(**manifest["outsiders"]) if manifest["outsiders"] else None,
        manifest["closed_set"],
        Fingerprints(_checked_table("fingerprints", fingerprints, read)) if fingerprints else None,
        Oddity.from_json(manifest["oddity"]) if manifest["oddity"] else None,
    )
