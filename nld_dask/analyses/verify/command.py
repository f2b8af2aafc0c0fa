"""`nld verify`: did this suspect write this text? A likelihood ratio for each pair."""

from functools import partial

import numpy as np
import pyarrow as pa

from nld_dask.analyses.classify.systems import Systems
from nld_dask.analyses.command import Argument, Outcome, command
from nld_dask.analyses.verify.answers import SIDES, Answers
from nld_dask.analyses.verify.case import Listings, list_case, read_case
from nld_dask.analyses.verify.evidence import RatioEvidence, evidence_of
from nld_dask.analyses.verify.exhibits import cleaned_table, exhibit_table
from nld_dask.analyses.verify.habits import Habits, habits_of
from nld_dask.analyses.verify.inquiry import Inquiry
from nld_dask.analyses.verify.record import record_of
from nld_dask.analyses.verify.results import VerificationResults, show_verification
from nld_dask.analyses.verify.samples import load_samples
from nld_dask.analyses.verify.scoring import Method, method_for
from nld_dask.analyses.verify.settings import VerifyJob
from nld_dask.analyses.verify.tables import (
    VERDICTS,
    evidence_table,
    known_text_table,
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
from nld_dask.reading import rejections_to_table


@command(
    VerifyJob,
    Argument("known", "corpus"),
    Argument("questioned", "test", required=False),
    results=VerificationResults,
    usual=["out", "reference", "pool", "genre_column", "trim_reference", "quotes"],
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
    inquiry, answers, evidence, habits, case_file = with_runner(
        job.cluster, job.store, job.out, partial(_weighed, job, chosen, listings)
    )
    case = inquiry.case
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
        "evidence": evidence_table(rows, evidence, inquiry.method),
        "known-texts": known_text_table(inquiry),
        **case_file,
        "scores": scores,
        "rejected": rejections_to_table(case.rejections),
    }
    outputs |= {
        f"{name}.csv": csv_bytes(table) for name, table in tables.items() if table is not None
    }
    record, patterns = record_of(inquiry, outputs["exhibits.csv"])

    # The page is slow to import.
    from nld_dask.analyses.verify.page import Explained, verification_files

    outputs |= patterns | verification_files(
        tables,
        [Explained(rows[pair], evidence[pair], habits[pair]) for pair in evidence],
        answers.calibrations,
        record,
        case.notes + inquiry.notes,
        quotes=job.report.quotes,
    )
    results = VerificationResults.of(outputs, record, job.inputs, job.out)
    return Outcome(results.for_python, partial(show_verification, verdicts, scores, job.out))


def _weighed(
    job: VerifyJob, chosen: Systems, listings: Listings, runner: Runner
) -> tuple[Inquiry, Answers, dict[int, RatioEvidence], dict[int, Habits], dict[str, pa.Table]]:
    tools = job.tools.for_needs(trees=chosen.need_trees)
    case = read_case(runner, listings, tools, job.verification)
    log_rejections(case.rejections)
    systems, notes = chosen.adapted_to_corpus(case.corpus.traits)
    case.notes.extend(notes)
    method = method_for(systems, case.corpus)
    inquiry = Inquiry(case, method, job)
    answers = inquiry.answer(by_name=listings.truth is None and not listings.reference_is_problems)
    evidence = evidence_of(answers, _strongest(answers, job.verification.explained), method)
    habits = {
        pair: _habits(answers, pair, found, method, quotes=job.report.quotes)
        for pair, found in evidence.items()
    }
    case_file = {"exhibits": exhibit_table(inquiry, listings), "cleaned": cleaned_table(inquiry)}
    return inquiry, answers, evidence, habits, case_file


def _strongest(answers: Answers, most: int) -> Ints:
    """The pairs with the highest ratios, and among equal ones those with the highest scores."""
    order = np.lexsort((-answers.scores, -answers.ratios, ~answers.open))
    return order[: min(most, int(answers.open.sum()))]


def _habits(
    answers: Answers, pair: int, evidence: RatioEvidence, method: Method, *, quotes: bool
) -> Habits:
    questioned, known = (
        load_samples(list(answers.cuts(np.array([pair]), side).values()), method.function_words)[0]
        for side in SIDES
    )
    return habits_of(evidence, method.named_families, known, questioned, quotes=quotes)
