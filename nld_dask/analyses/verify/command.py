"""`nld verify`: did this suspect write this text? A likelihood ratio for each pair."""

from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from nld_dask.analyses.classify.systems import Systems
from nld_dask.analyses.command import Argument, Outcome, command
from nld_dask.analyses.verify.answers import SIDES, Answers, answer
from nld_dask.analyses.verify.case import ONE_SUSPECT, Case, Listings, list_case, read_case
from nld_dask.analyses.verify.evidence import evidence_of
from nld_dask.analyses.verify.habits import Habits, habits_of
from nld_dask.analyses.verify.results import VerificationResults, show_verification
from nld_dask.analyses.verify.samples import load_samples
from nld_dask.analyses.verify.scoring import Method
from nld_dask.analyses.verify.settings import VerifyJob
from nld_dask.analyses.verify.space import RatioEvidence
from nld_dask.analyses.verify.tables import (
    VERDICTS,
    evidence_table,
    pan_answers,
    pan_scores,
    trial_table,
    validation_table,
    verdict_rows,
)
from nld_dask.base.arrays import Ints
from nld_dask.corpus.reading import log_rejections
from nld_dask.engine.runner import Runner, with_runner
from nld_dask.engine.storage.exports import csv_bytes, in_counting_order
from nld_dask.features.recipe import Pieces
from nld_dask.reading import rejections_to_table


@command(
    VerifyJob,
    Argument("known", "corpus"),
    Argument("questioned", "test", required=False),
    results=VerificationResults,
)
def verify(job: VerifyJob) -> Outcome:
    """KNOWN holds texts that the suspect wrote, such as a folder of mail or a mailbox. If it has
    labels, each is a suspect. Each text of QUESTIONED is compared with each suspect, and weighed
    against the writers of --reference, as a likelihood ratio. Given alone, KNOWN is a folder of
    PAN's problems.
    """
    chosen = job.weighed_families()
    VerificationResults.check(job.out)
    listings = list_case(job)
    method, case, answers, evidence, habits = with_runner(
        job.cluster, job.store, job.out, partial(_weighed, job, chosen, listings)
    )
    rows = verdict_rows(case, answers)
    verdicts = in_counting_order(pa.Table.from_pylist(rows, VERDICTS))
    outputs, scores = {}, None
    if listings.truth is not None:
        outputs["answers.txt"] = pan_answers(verdicts)
    if listings.truth:
        truths = [listings.truth.get(label) for label in verdicts["label"].to_pylist()]
        verdicts = verdicts.append_column("same_writer", pa.array(truths, pa.bool_()))
        scores = pan_scores(verdicts)
    tables = {
        "verdicts": verdicts,
        "validation": validation_table(answers.calibrations),
        "trials": trial_table(answers.calibrations),
        "evidence": evidence_table(rows, evidence, method),
        "scores": scores,
        "rejected": rejections_to_table(case.rejections),
    }
    outputs |= {f"{name}.csv": csv_bytes(it) for name, it in tables.items() if it is not None}
    record = _record(job, case, method, answers)

    from nld_dask.analyses.verify.page import (
        Explained,
        verification_files,  # Slow to import.
    )

    outputs |= verification_files(
        tables,
        [Explained(rows[pair], evidence[pair], habits[pair]) for pair in evidence],
        answers.calibrations,
        record,
        case.notes + answers.notes,
        quotes=job.report.quotes,
        unnamed=ONE_SUSPECT,
    )
    results = VerificationResults.of(outputs, record, job.inputs, job.out)
    return Outcome(results.for_python, partial(show_verification, verdicts, scores, job.out))


def _weighed(
    job: VerifyJob, chosen: Systems, listings: Listings, runner: Runner
) -> tuple[Method, Case, Answers, dict[int, RatioEvidence], dict[int, Habits]]:
    case = read_case(runner, listings, job.tools.for_needs(trees=chosen.need_trees))
    log_rejections(case.rejections)
    systems, notes = chosen.adapted_to_corpus(case.corpus.traits)
    case.notes.extend(notes)
    system, recipe = systems.final, case.corpus.recipe(systems.to_count(), Pieces())
    weights = [system.weights.get(name, 1.0) for name in system.features]
    families = [recipe.features[name] for name in system.features]
    method = Method(system.features, families, weights, recipe.function_words)
    by_name = listings.truth is None and not listings.reference_is_problems
    answers = answer(
        case, method, job.verification, seed=job.seed, max_sentences=job.pieces.cap, by_name=by_name
    )
    evidence = evidence_of(answers, _strongest(answers, job.verification.explained), method)
    habits = {
        pair: _habits(answers, pair, it, method, quotes=job.report.quotes)
        for pair, it in evidence.items()
    }
    return method, case, answers, evidence, habits


def _strongest(answers: Answers, most: int) -> Ints:
    """The pairs with the highest ratios, and among equal ones those with the highest scores."""
    order = np.lexsort((-answers.scores, -answers.ratios))
    return order[: min(most, int(answers.open.sum()))]


def _habits(
    answers: Answers, pair: int, evidence: RatioEvidence, method: Method, *, quotes: bool
) -> Habits:
    questioned, known = (
        load_samples(list(answers.cuts(np.array([pair]), side).values()), method.function_words)[0]
        for side in SIDES
    )
    return habits_of(evidence, method.named_families, known, questioned, quotes=quotes)


def _record(job: VerifyJob, case: Case, method: Method, answers: Answers) -> dict[str, Any]:
    used, tools = {"seed", "function_words", "corpus", "test", "reference"}, case.corpus.tools
    paths = {"corpus": {"path"}, "test": {"path"}}
    settings = job.model_dump(mode="json", include={*used, "verification"}, exclude=paths)
    settings |= {"language": tools.language or tools.code, "parser": tools.parser}
    if not job.test or job.test.model_fields_set <= {"path"}:
        settings["test"] = None
    features = {name: it.model_dump(mode="json") for name, it in method.named_families.items()}
    return VerificationResults.folder.new_record(
        known=job.source,
        questioned=job.questioned,
        job=settings | {"pieces": {"max_sentences": job.pieces.cap}},
        recipe={"features": features, "function_words": list(method.function_words)},
        topic_blind=all(family.topic_blind for family in method.families),
        reference_writers=answers.writers,
        parsers=sorted(answers.parsers),
        notes=list(map(str, case.notes + answers.notes)),
    )
