import pickle

import numpy as np
import pandas as pd
import pytest
from nltk import Tree
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC

import nld_dask
from nld_dask import BayesianTsgFeatures, CfgFeatures, DoubleDopFeatures, Features, NldError
from nld_dask.features.recipe import FAMILIES
from tests.corpora import documents
from tests.dependency_trees import essay, stored_trees

_, LABELS, TREES = zip(*documents(each=6), strict=True)


@pytest.mark.parametrize(
    ("transformer", "grid"),
    [
        (CfgFeatures(), {"binarise": [True, False]}),
        (DoubleDopFeatures(), {"size": [30, None]}),
        (BayesianTsgFeatures(sweeps=3), {"alpha": [10, 100]}),
        (Features(), {"family": ["pr", "syn_v+h"]}),
    ],
)
def test_grid_search(transformer, grid):
    pipeline = make_pipeline(transformer, TfidfTransformer(), LinearSVC())
    grid = {f"{pipeline.steps[0][0]}__{key}": values for key, values in grid.items()}
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(list(TREES), list(LABELS))
    assert search.best_score_ > 0.8
    copy = pickle.loads(pickle.dumps(search.best_estimator_))
    assert (copy.predict(TREES) == search.predict(TREES)).all()


def test_errors_are_refused_since_trees_have_no_corrections():
    with pytest.raises(NldError, match="needs a correction"):
        Features("errors").fit(TREES[:4])


@pytest.mark.parametrize("family", sorted(set(FAMILIES) - {"errors"}))
def test_every_family_is_a_transformer(family):
    transformer, trees = Features(family), TREES[:4]
    if FAMILIES[family].needs.trees == "dependencies":
        trees = [stored_trees(essay("de", seed)) for seed in range(4)]
    matrix = transformer.fit_transform(trees)
    assert matrix.shape == (4, len(transformer.get_feature_names_out()))
    assert (clone(transformer).fit(trees).transform([trees[2]]) != matrix[2]).nnz == 0


@pytest.mark.parametrize("kind", [CfgFeatures, DoubleDopFeatures, BayesianTsgFeatures])
def test_defaults_are_those_of_the_family(kind):
    fitted = kind().fit(TREES[:2])
    assert fitted.family_ in FAMILIES.values()


def test_documents_in_any_form():
    text = "The dog barks. It is big."
    trees = nld_dask.parse(text)
    assert [tree.leaves() for tree in trees] == [
        ["The", "dog", "barks", "."],
        ["It", "is", "big", "."],
    ]
    forms = [text, trees, [str(tree) for tree in trees], "\n".join(map(str, trees)), ""]
    transformer = make_union(CfgFeatures(binary=True), Features("pr*"))
    *same, empty = transformer.fit_transform(pd.Series(forms)).toarray().tolist()
    assert same == [same[0]] * 4
    assert any(same[0])
    assert not any(empty)


def test_counts_and_names():
    tree = Tree.fromstring("(NP (DT the) (NN dog) (NN days))")
    transformer = CfgFeatures(binarise=False, function_words=["Dog"]).fit([tree])
    counts = dict(
        zip(
            transformer.get_feature_names_out(),
            transformer.transform([[tree, tree]]).toarray()[0],
            strict=True,
        )
    )
    assert counts == dict.fromkeys(
        ["(ROOT (NP ))", "(NP (DT ) (NN ) (NN ))", "(DT UNK)", "(NN dog)", "(NN UNK)"], 2
    )


@pytest.mark.parametrize(
    "bad", ["one text", [None], [["(S (NP"]], [""], [b"bytes"], pd.DataFrame({"text": ["a"]})]
)
def test_bad_documents(bad):
    with pytest.raises(NldError):
        CfgFeatures().fit(bad)


def test_transform_needs_fit():
    with pytest.raises(NotFittedError):
        CfgFeatures().transform(TREES)


def test_a_generator_is_no_seed():
    with pytest.raises(NldError, match="whole number"):
        BayesianTsgFeatures(random_state=np.random.default_rng(1)).fit(TREES)


def test_function_words_from_a_path(tmp_path):
    (path := tmp_path / "words.txt").write_text("of")
    names = CfgFeatures(function_words=path).fit(TREES).get_feature_names_out()
    assert {"(IN of)", "(IN UNK)"} <= set(names)
