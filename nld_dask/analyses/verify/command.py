"""`nld verify`: did this suspect write this text? A likelihood ratio for each pair."""

from collections.abc import Callable
from functools import partial
from itertools import chain

from nld_dask.analyses.classify.systems import Systems
from nld_dask.analyses.command import Argument, Outcome, command
from nld_dask.analyses.verify.case import Listings, list_case, read_case
from nld_dask.analyses.verify.evidence import evidence_of
from nld_dask.analyses.verify.habits import habits_of
from nld_dask.analyses.verify.inquiry import Inquiry
from nld_dask.analyses.verify.record import record_of
from nld_dask.analyses.verify.results import VerificationResults, show_verification
from nld_dask.analyses.verify.samples import method_for
from nld_dask.analyses.verify.settings import VerifyJob
from nld_dask.analyses.verify.tables import pan_answers, tables_of, verdict_rows
from nld_dask.corpus.reading import log_rejections
from nld_dask.engine.runner import Runner, with_runner
from nld_dask.engine.storage.exports import csv_bytes


@command(
    VerifyJob,
    Argument("known", "corpus"),
    Argument("questioned", "test", required=False),
    results=VerificationResults,
    usual=[
        "out",
        "reference",
        "pool",
        "genre_column",
        "questioned_genre",
        "trim_reference",
        "quotes",
    ],
)
def verify(job: VerifyJob) -> Outcome:
    """KNOWN holds texts that the suspect wrote, such as a folder of mail or a mailbox. If it has
    labels, each is a suspect. Each text of QUESTIONED is compared with each suspect, and weighed
    against the writers of --reference, as a likelihood ratio. Given alone, KNOWN is a folder of
    PAN's problems.
    """
    chosen = job.weighed_families()
    VerificationResults.check(job.out)
    work = partial(_verify, job, chosen, list_case(job))
    results, show = with_runner(job.cluster, job.store, job.out, work)
    return Outcome(results().for_python, show)


def _verify(
    job: VerifyJob, chosen: Systems, listings: Listings, runner: Runner
) -> tuple[Callable[[], VerificationResults], Callable[[], None]]:
    """What writes the results and what prints them, once the last table has been read."""
    case = read_case(
        runner, listings, job.tools.for_needs(trees=chosen.need_trees), job.verification
    )
    log_rejections(list(chain(*case.rejections)))
    systems, notes = chosen.adapted_to_corpus(case.corpus.traits)
    case.notes.extend(notes)
    method, quotes = method_for(systems, case.corpus), job.report.quotes
    inquiry = Inquiry(case, method, job)
    answers = inquiry.answer(by_name=listings.have_names)
    rows = verdict_rows(case, answers)
    evidence = evidence_of(answers, job.verification.explained, method)
    tables = tables_of(inquiry, listings, rows, answers.calibrations, evidence)
    outputs = {f"{name}.csv": csv_bytes(table) for name, table in tables.items()}
    if listings.truth is not None:
        outputs["answers.txt"] = pan_answers(tables["verdicts"])
    record, patterns = record_of(inquiry, outputs["exhibits.csv"])

    # The page is slow to import.
    from nld_dask.analyses.verify.page import Explained, verification_files

    explained = [
        Explained(rows[pair], found, habits_of(found, method, quotes=quotes))
        for pair, found in evidence.items()
    ]
    page = verification_files(
        tables, explained, answers.calibrations, record, case.notes, quotes=quotes
    )
    return (
        partial(VerificationResults.of, outputs | patterns | page, record, job.inputs, job.out),
        partial(show_verification, tables["verdicts"], tables.get("scores"), job.out),
    )
