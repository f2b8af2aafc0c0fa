from tests.style.labelled import labelled_and_found


def test_both_types_mostly_agree_with_the_labels():
    for pairs in labelled_and_found().values():
        assert len(pairs) > 100
        assert sum(label == found for label, found in pairs) / len(pairs) > 0.75
