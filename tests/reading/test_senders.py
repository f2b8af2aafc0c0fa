"""One person's mail has one label, whatever addresses they used."""

import pytest

from nld_dask.base.errors import NldError
from nld_dask.corpus.senders import require_clear_suspects

UNRELATED = "dragon@example.org", "dragon@example.org", "work@example.com"


def mbox(*senders):
    envelope = "From someone Mon Jan  3 10:00:00 2000\nFrom: {}\nSubject: Hi\n\nNote {}.\n\n"
    return "".join(envelope.format(sender, at) for at, sender in enumerate(senders))


@pytest.mark.parametrize(
    ("name", "senders", "options"),
    [
        ("Sent.mbox", UNRELATED, {}),
        ("all.mbox", UNRELATED, {"layout": "mailboxes"}),
        (
            "all.mbox",
            ("John Smith <a@example.org>", "J. Smith <b@example.org>", "john@example.com"),
            {},
        ),
    ],
)
def test_one_persons_mailbox_has_one_label(check, write, name, senders, options):
    result = check(write({name: mbox(*senders)}) / name, **options)
    assert [(row.documents, row.units) for row in result.counts] == [(3, 3)]


def test_a_full_name_joins_addresses_among_other_senders(check, write):
    senders = (
        "Ann Smith <a@example.org>",
        '"Smith, Ann" <b@example.org>',
        "Bob Smith <c@example.org>",
    )
    assert [row.documents for row in check(write({"list.mbox": mbox(*senders)})).counts] == [2, 1]


def test_each_suspect_may_have_a_mailbox(check, write):
    folder = write({"a.mbox": mbox(*UNRELATED), "b.mbox": mbox("x@example.org", "y@example.org")})
    assert len(check(folder, layout="mailboxes").labels) == 2


def test_a_mailbox_that_may_be_several_suspects_is_asked_about(check, write):
    texts = check(write({"all.mbox": mbox(*UNRELATED)})).table.to_pydict()
    with pytest.raises(NldError, match=r"--layout mailboxes .* --layout senders"):
        require_clear_suspects(texts, "auto")
    require_clear_suspects(texts, "senders")
