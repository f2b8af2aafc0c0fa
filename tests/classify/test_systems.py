"""What becomes of a job's systems on a corpus that lacks what a family needs."""

from nld_dask.syntax.needs import CorpusTraits
from tests.corpora import load_job


def test_the_final_system_is_kept_where_it_becomes_a_copy_of_an_earlier_one():
    systems = [
        {"name": "plain", "features": ["punctuation"]},
        {"name": "more", "features": ["punctuation", "spelling"]},
    ]
    job = load_job("default", {"systems": systems, "model": "more", "adapt": {"leave_out": True}})
    adapted, _ = job.chosen_systems.adapted_to_corpus(CorpusTraits("penn", english=False))
    assert (adapted.final.name, adapted.final.features) == ("more", ("punctuation",))
