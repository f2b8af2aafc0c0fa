"""`nld train`: the final model alone."""

from functools import partial

from nld_dask.analyses.classify.experiment import Training, caps_reached, files_in, plan_experiment
from nld_dask.analyses.classify.learning.model import model_from, save_model
from nld_dask.analyses.classify.reference import notes_on_use, parse_reference
from nld_dask.analyses.classify.settings import TrainJob
from nld_dask.analyses.classify.summary import show_model
from nld_dask.analyses.classify.training_corpus import list_training_files
from nld_dask.analyses.command import Argument, Outcome, command
from nld_dask.corpus.reading import log_rejections
from nld_dask.engine.progress import log_notes
from nld_dask.engine.runner import Runner, with_runner
from nld_dask.engine.storage import folder


@command(
    TrainJob,
    Argument("corpus"),
    usual=["out", "label_column", "group_column", "reference", "closed_set", "parser", "workers"],
)
def train(job: TrainJob) -> Outcome:
    """The job's final system is trained on the whole corpus."""
    folder.check_ours(job.out, "model")
    chosen, sources = job.chosen_systems.final_alone(), list_training_files(job)
    job.refuse_idle_families(chosen.in_use)
    tools, pieces = job.tools.for_needs(trees=chosen.need_trees), job.pieces.cut
    training = Training(job.seed, job.evaluation.precision, bool(job.closed_set))

    def work(runner: Runner) -> dict[str, bytes]:
        corpus, systems, outsiders, _ = sources.open(runner, tools, chosen)
        log_rejections(corpus.review.rejections)
        recipe = corpus.recipe(systems.to_count(), pieces)
        labelled = corpus.with_texts(corpus.texts.filter(corpus.texts["label"].is_valid()))
        parsed = labelled.parse(pieces)
        reference = parse_reference(corpus, outsiders, parsed, pieces)
        log_notes(caps_reached(recipe, systems.every, parsed))
        experiment = plan_experiment(runner.graph, parsed, systems, recipe, training, {}, reference)
        runner.run([experiment.model])
        return files_in(experiment.model)

    contents = with_runner(job.cluster, job.store, job.out, work)
    folder.claim(job.out, "model")
    with folder.locked(job.out):
        save_model(contents, job.out)
    model = model_from(contents)
    log_notes(notes_on_use(model, has_reference=job.reference is not None))
    return Outcome(lambda: None, partial(show_model, model, job.out))
