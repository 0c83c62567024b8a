"""The topic models with data frames, and inside scikit-learn."""

import numpy as np
import pandas
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import check_estimator

from helpers import DEMO_DOCUMENTS
from itree import InputError
from itree_samplers import HLDA, NestedHDP
from nfntm import NFNTM

FRAME = pandas.read_csv(DEMO_DOCUMENTS).drop(columns="id").rename(index=lambda row: f"d{row}")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("model", [NestedHDP(sweeps=2, threads=1), HLDA(sweeps=2), NFNTM(epochs=1, max_topics=4)])
def test_the_checks_of_scikit_learn(model):
    results = check_estimator(model, on_fail=None)
    failed = {each["check_name"]: each["exception"] for each in results if each["status"] == "failed"}
    if "subtract" in str(failed.get("check_positive_only_tag_during_fit")):
        del failed["check_positive_only_tag_during_fit"]  # up to 1.7, it breaks on its own integers before it calls us
    assert not failed, failed.keys()


def test_a_grid_search_needs_no_scorer():
    search = GridSearchCV(NestedHDP(depth=1, sweeps=20, random_state=0), {"eta": [1000, 0.1]}, cv=2)
    assert search.fit(list(FRAME["text"].sample(frac=1, random_state=0))).best_params_ == {"eta": 0.1}


def test_every_form_of_documents_gives_the_same_weights():
    model, texts = HLDA(sweeps=3, random_state=0), FRAME["text"]
    expected = model.fit_transform(list(texts))
    for documents in (iter(texts), texts, texts.str.split(), texts.astype("string")):
        np.testing.assert_array_equal(model.fit_transform(documents), expected)
    model.fit(FRAME.rename(columns={"text": "answer"}), text_column="answer")
    assert list(model.document_weights().index) == list(FRAME.index)
    new = model.document_weights(pandas.Series([texts.iloc[0], pandas.NA], [5, 3]))
    assert list(new.index) == [5, 3]
    np.testing.assert_allclose(new.loc[5], expected[0], atol=1e-6)


def test_a_frame_of_counts_is_read_by_its_columns():
    counts = FRAME["text"].str.get_dummies(" ")
    model = HLDA(sweeps=3, random_state=0).fit(counts)
    assert model.forest_.vocabulary == list(counts)
    np.testing.assert_allclose(model.transform(counts.iloc[:, ::-1]), model.doc_topics_, atol=1e-6)
    with pytest.raises(InputError, match="no column 'rose'"):
        model.transform(counts.drop(columns="rose"))
