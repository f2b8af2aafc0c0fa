"""`verification.json`: when and how a case was weighed, so that another expert can repeat it."""

import json
import shlex
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from hashlib import sha256
from typing import Any

from nld_dask.analyses.job_file import load_settings
from nld_dask.analyses.verify.inquiry import Inquiry
from nld_dask.analyses.verify.results import PATTERNS, VerificationResults
from nld_dask.analyses.verify.settings import VerifyJob
from nld_dask.base import files
from nld_dask.base.errors import redacted

_CITED = {"seed", "function_words", "corpus", "test", "reference", "verification"}


def record_of(inquiry: Inquiry, exhibits: bytes) -> tuple[dict[str, Any], dict[str, bytes]]:
    """The record, and any file of patterns, of which the record has only the digest."""
    job, method, tools = inquiry.job, inquiry.method, inquiry.case.corpus.tools
    settings = job.model_dump(
        mode="json", include=_CITED, exclude={"corpus": {"path"}, "test": {"path"}}
    )
    settings |= {"language": tools.language or tools.code, "parser": tools.parser}
    if not job.test or job.test.model_fields_set <= {"path"}:
        settings["test"] = None
    features = {name: family.model_dump(mode="json") for name, family in method.families.items()}
    catalogues = {
        name: table.pop("catalogue") for name, table in features.items() if "catalogue" in table
    }
    patterns = files.json_bytes(catalogues)
    for name in catalogues:
        features[name]["patterns_sha256"] = sha256(patterns).hexdigest()
    record = VerificationResults.folder.new_record(
        date=datetime.now(UTC).date().isoformat(),
        command=_command(inquiry),
        exhibits_sha256=sha256(exhibits).hexdigest(),
        known=job.source,
        questioned=job.questioned,
        job=settings | {"pieces": {"max_sentences": job.pieces.cap}},
        recipe={"features": features, "function_words": list(method.function_words)},
        topic_blind=all(family.topic_blind for family in method.families.values()),
        reference_writers=inquiry.writers,
        parsers=sorted(inquiry.parsers),
        notes=list(map(str, inquiry.case.notes)),
    )
    return record, {PATTERNS: patterns} if catalogues else {}


def _command(inquiry: Inquiry) -> str:
    """A command line that gives the same ratios, and needs neither Python nor a job's file."""
    job, method = inquiry.job, inquiry.method
    default = load_settings(VerifyJob, "verify", "default")
    used = {*_CITED, "language", "parser", "pieces", "features"} - {"test", "reference"}
    given, usual = (one.model_dump(mode="json", include=used) for one in (job, default))
    # These two tables inherit from `corpus` wherever they are silent.
    given |= job.model_dump(mode="json", include={"test", "reference"}, exclude_unset=True)
    given["features"] = {name: given["features"].get(name) for name in method.families}
    for name, family in job.features.items():
        # A family's settings have the patterns that were read from a file, and not its name.
        if name in method.families and (file := dict(family).get("file")):
            given["features"][name]["file"] = file
    weights = dict(zip(method.families, method.weights, strict=True))
    given["verification"]["weights"] = dict.fromkeys(default.verification.weights, 0) | weights
    words = ["nld", "verify", job.source, *filter(None, [job.questioned])]
    words += ["--reference", given["reference"]["path"]]
    words += [word for change in _changes(given, usual) for word in ("--set", change)]
    return shlex.join(redacted([*words, "--out", "DIR"]))


def _changes(given: Mapping[str, Any], usual: Mapping[str, Any], table: str = "") -> Iterator[str]:
    for key, value in given.items():
        name = table + (key if key.replace("-", "_").isidentifier() else json.dumps(key))
        if isinstance(value, dict):
            yield from _changes(value, usual.get(key) or {}, f"{name}.")
        elif value != usual.get(key) and value is not None and key not in ("catalogue", "path"):
            yield f"{name}={json.dumps(value, ensure_ascii=False)}"
