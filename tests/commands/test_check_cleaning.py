import re

MAIL = """From: {0}@example.org
Subject: the plan

I have read it, and it seems too diffi-
cult. Can we meet?

Yes or no?

> Here is the plan.
"""


def test_check_counts_what_was_removed_and_shows_what_is_left(nld, tmp_path):
    (tmp_path / "mail").mkdir()
    for name in ("ann", "bo"):
        (tmp_path / f"mail/{name}.eml").write_text(MAIL.format(name))
    table = nld("check", "mail").out.partition("Words removed by clean-up:\n")[2]
    assert re.match(r"label +headers +quoted\nann@example.org +7 +4\nbo@example.org +7 +4\n", table)
    shown = nld("check", "mail", "--show", "bo").out
    assert shown == "I have read it, and it seems too difficult.\nCan we meet?\n\nYes or no?\n"
    assert "the nearest is 'ann'" in nld("check", "mail", "--show", "an", status=1).err


def test_one_suspects_mail_passes_the_check(nld, tmp_path):
    (tmp_path / "mail").mkdir()
    for name in ("a", "b"):
        (tmp_path / f"mail/{name}.eml").write_text(MAIL.format("ann"))
    assert "warning: `nld run` and `nld train` need two labels" in nld("check", "mail").out


def test_files_with_no_labels_are_refused(nld, tmp_path):
    (tmp_path / "texts").mkdir()
    for name in ("ann", "bo"):
        (tmp_path / f"texts/{name}.txt").write_text("A novel.")
    assert "`nld compare`" in nld("train", "texts", "-o", "model", status=1).err


def test_other_commands_say_how_many_words_were_removed(nld, tmp_path):
    (tmp_path / "ann.eml").write_text(MAIL.format("ann"))
    said = nld("parse", "ann.eml", "--out", "-", "--workers", "1").err
    assert "clean-up removed 11 words (headers 7, quoted 4)" in said


def test_a_model_of_mail_cleans_plain_texts_as_mail(nld, tmp_path):
    (tmp_path / "mail").mkdir()
    for at, name in enumerate(["ann", "bo"] * 3):
        words = " ".join(f"{name}{at}x{count}" for count in range(9))
        (tmp_path / f"mail/{at}.eml").write_text(MAIL.format(name).replace("Yes or no", words))
    nld("train", "mail", "-o", "model", "--job", "text", "--workers", "1")
    (tmp_path / "new.txt").write_text("> Here is the plan.\n\nI have read it.")
    predict = ("predict", "model", "new.txt", "--out", "-", "--workers", "1")
    assert "clean-up removed 4 words (quoted 4)" in nld(*predict).err
    assert "clean-up removed 0 words" in nld(*predict, "--kind", "essay").err
