import mailbox
from email.message import EmailMessage

import pytest

from nld_dask.reading.cleaning import clean

WORDS = "I have read the plan, and the café seems too small.\nCan we meet on Friday?"
HEAD = "From: Ann Lee <Ann@example.org>\nTo: bo@example.org\nSubject: Re: the plan\n\n"
ENVELOPE = "From ann@example.org Mon May  3 10:02:00 2021\n"


def as_mail(text):
    return clean(text, kind="mail")


def message(sender, text):
    return f"From: {sender}@example.org\nSubject: hello\n\n{text}\n\n"


@pytest.mark.parametrize(
    "rest",
    [
        "",
        "On Mon, 3 May 2021, Bo Li wrote:\n> Here is the plan.\n>> And more.",
        "On 3 May 2021, at 10:02, Bo Li <bo@example.org> wrote:\n\nHere is the plan.",
        "Am 03.05.21 um 10:02 schrieb Bo Li:\n> Hier ist der Plan.",
        "-----Original Message-----\nFrom: Bo\n\nHere is the plan.",
        "---------- Forwarded message ---------\nFrom: Bo\n\nHere is the plan.",
        "Begin forwarded message:\n\nHere is the plan.",
        "____________\nVon: Bo Li\nGesendet: Montag, 10:02\nAn: Ann\nBetreff: Plan\n\nHier ist er.",
        "Bo Li\n05/03/2001 10:02 AM\nTo: Ann Lee/HQ\ncc: \nSubject: plan\n\nHere is the plan.",
        "-- \nAnn Lee\nThe best way to start a journey is to start it.",
        "Kind regards,\n\nAnn Lee\nHead of planning\nTel. 020 555 0100\n\nSent from my phone",
        "Thanks, Ann",
        "Best,\nAnnie | Planning\nPlease think of the trees before you print this out.",
        "______\nThe Planning Office\nwww.example.org",
        "From: Bo\nSent: Sunday\nTo: Ann\n\nHere is the plan.",
        "From: bo@example.org\n[mailto:bo@example.org] On Behalf Of\nBo Li\nSent: Sunday\nTo: Ann\n"
        "Subject: plan\n\nHere is the plan.",
        "Bo Li <bo@example.org> wrote:\nHere is the plan.",
        "ann",
        "A. Lee\nExample Ltd.\n\nThis e-mail is confidential, and intended solely for its\nreader.",
    ],
)
def test_only_the_senders_words_are_read(read_file, rest):
    for name in ("a.eml", "a.txt"):
        [document] = read_file(name, f"{HEAD}{WORDS}\n\n{rest}\n").documents
        assert (document.text, document.label) == (WORDS, "ann@example.org")


@pytest.mark.parametrize(
    "text",
    [
        "Thanks,\nI have read the plan, and I think that it is good.",
        "Hi Bo,\nIt is fine.\nCall me",
        "Hi Bo,\nThanks for the plan.\nSee you in Rome!",
        "Here is the list:\nName: Bo\nAge: 9\nTime: 10:30\nIs it right?",
    ],
)
def test_prose_is_not_taken_for_a_signature_or_a_reply(text):
    assert as_mail(HEAD + text) == text


def test_answers_between_quotations_and_a_postscript_stay():
    body = "Bo wrote:\n> When?\nOn Friday.\n> Where?\nAt home.\n\nBest,\nAnn\n\nP.S. Bring tea."
    assert as_mail(HEAD + body) == "On Friday.\nAt home.\nP.S. Bring tea."


def test_an_essay_laid_out_as_a_memo_is_no_message(read_file):
    text = "To: The Principal\nFrom: Ann Lee\nSubject: The canteen\nIt is small.\nYours,\nAnn"
    [document] = read_file("a.txt", text).documents
    assert (document.text, document.label) == (text, None)


@pytest.mark.parametrize("packing", ["8bit", "base64", "quoted-printable"])
@pytest.mark.parametrize("charset", ["utf-8", "iso-8859-15", "gb2312"])
@pytest.mark.parametrize("kind", ["plain", "html"])
def test_encodings_html_and_attachments(read_file, packing, charset, kind):
    mail = EmailMessage()
    mail["From"] = "Änn <ann@example.org>"
    quoted = "<div>Bo wrote:</div><blockquote><p>The plan.</p></blockquote><style>p {}</style>"
    body = WORDS if kind == "plain" else "<p>{}</p>\n<p>{}</p>".format(*WORDS.split("\n")) + quoted
    mail.set_content(body, kind, charset=charset, cte=packing)
    mail.add_attachment("Someone else's report.", filename="report.txt")
    assert read_file("a.eml", bytes(mail)).documents[0].text == WORDS


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        (b"text/plain; charset=iso-8859-1", b"I don\x92t know."),
        (b"text/plain; charset=nonsense; name*", b"I don't know."),
        (b"text/html", b"<p>I\x01 don't\x0cknow.</p>"),
        (b"multipart/mixed", b"I don't know."),
    ],
)
def test_a_message_that_misdescribes_itself(read_file, kind, body):
    data = b"From: a@example.org\nContent-Type: " + kind + b"\n\n" + body
    assert read_file("a.eml", data).documents[0].text == "I don't know."


def test_flowed_lines_are_joined(read_file):
    head = "From: a@example.org\nContent-Type: text/plain; format=flowed; delsp=yes\n\n"
    assert (
        read_file("a.eml", head + "We met  \nAnn in Ro \nme.").documents[0].text
        == "We met Ann in Rome."
    )


@pytest.mark.parametrize("name", ["box.mbox", "box"])
def test_a_mailbox_has_a_document_for_each_message(read_file, name):
    texts = [message("ann", "It is late.\n>From here I walk."), message("bo", "> Only this.")]
    reading = read_file(name, ENVELOPE + ENVELOPE.join([*texts, message("bo", "Yes.")]))
    assert [(it.id, it.label, it.line, it.text) for it in reading.documents] == [
        ("box/1", "ann@example.org", 1, "It is late.\nFrom here I walk."),
        ("box/3", "bo@example.org", 14, "Yes."),
    ]
    assert [(it.id, it.line) for it in reading.rejections] == [("box/2", 8)]
    assert "no words of the sender's own" in reading.rejections[0].reason


def test_a_maildir_is_labelled_by_its_senders(write, check, essay):
    names = ["cur/1620000001.M1P2.host:2,S", "new/1620000002.M1P2.host.example.org"]
    names += [".Sent/cur/1620000003.M1P2.host,S=90:2,", ".Sent/cur/1620000004.M1P2.host:2,RS"]
    senders = ["bo", "bo", "ann", "ann"]
    files = {name: message(it, essay(name)) for name, it in zip(names, senders, strict=True)}
    review = check(write(files | {"dovecot-uidlist": "3 V1 N2", "tmp/1620000005.M1.host": "Fro"}))
    assert [(it.label, it.units) for it in review.counts] == [
        ("ann@example.org", 2),
        ("bo@example.org", 2),
    ]


@pytest.mark.parametrize(("senders", "units"), [("aabbccdd", 2), ("aaaabbbb", 4)])
def test_a_sender_is_a_group_unless_the_label_is_that_writer(write, check, essay, senders, units):
    files = {
        f"{'XY'[at // 4]}/sent/{at}.eml": message(it, essay(at)) for at, it in enumerate(senders)
    }
    review = check(write(files))
    assert [(it.label, it.units) for it in review.counts] == [("X", units), ("Y", units)]
    assert review.removed["X"]["headers"] == 24


def test_a_file_with_no_headers_is_rejected(read_file):
    assert "no headers" in read_file("a.eml", "Just some words.\n").rejections[0].reason


SENT = "Bo Li <bo@example.org>"
EARLIER = "Here is the plan that you wanted from me."


@pytest.mark.parametrize(
    "introduction",
    [
        f"From: {SENT}\n\nSent: 4 June 2024 8:55\n\nTo: Ann\n\nSubject: plan\n\n",
        f"From: {SENT} On Behalf Of The Long\nName\nSent: 4 June 2024\nTo: Ann\n\n",
        f"De\u00a0: {SENT}\nEnvoyé\u00a0: mardi 08:55\nÀ\u00a0: Ann\nObjet\u00a0: plan\n\n",
        f"Lähettäjä: {SENT}\nLähetetty: 4.6.2024 8.55\nAihe: plan\n\n",
        f"差出人: {SENT}\n送信日時: 2024年6月4日 8:55\n件名: plan\n\n",
        "-------- Mensaje original --------\n",
        f"Anfang der weitergeleiteten Nachricht:\n\nVon: {SENT}\nBetreff: Plan\nAn: Ann\n\n",
        "Den tis 4 juni 2024 kl 08:55 skrev Bo Li <\nbo@example.org>:\n\n> ",
        f"{SENT}, 4 Haz 2024 Sal, 08:55 tarihinde şunu\nyazdı:\n\n> ",
        f"Le mar. 4 juin 2024 à 08:55, {SENT} a\nécrit :\n\n",
        f"---- On Tue, 04 Jun 2024 08:55:00 +0100 {SENT} wrote ----\n\n",
    ],
)
def test_an_earlier_message_in_any_language(introduction):
    text = f"{WORDS}\n\n{introduction}{EARLIER}\n"
    assert as_mail(HEAD + text) == as_mail(text) == WORDS


@pytest.mark.parametrize(
    "body",
    [
        "{}\n\nVon meinem iPhone gesendet",
        "{}\n\nMit freundlichen Grüßen\nAnn Lee",
        "{}\n\nUn saludo,\nAnn\n[image: logo.png]",
        "{}\n\nAnn\n\nDISCLAIMER\n\nThis email is confidential. If it came in error, delete it.",
        "{}\n\nIf you are not the intended recipient, delete it.\nWe accept no liability for it.",
        "CAUTION: This email originated from outside the firm. Take care.\n\n{}",
        "-----Original Message-----\n> From: Bo\n> Is it good?\n\n{}\n\n[snip]\n> Bo",
        "On Monday, Bo wrote:\n[...]\n> Is it good?\n\n{}",
        "From: Bo Li <bo at example.org>\n\n> Is it good?\n\n{}",
        "{}\n\nAnn\n[http://example.org/logo.png]",
        f'{{}}\n\n"Li, Bo" <bo@example.org>\n2013-11-06 22:05\n\n收件人\nAnn\n\n{EARLIER}',
        "Bo> Is it good?\nBo> Tell me.\n\n{}",
        "-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\n{}\n-----BEGIN PGP SIGNATURE-----\niQ",
    ],
)
def test_what_programs_and_employers_add(body):
    linked = WORDS.replace("plan", "plan<https://example.org/plan><Docs/plan.zip>")
    assert as_mail(HEAD + body.format(linked)) == WORDS


@pytest.mark.parametrize(
    "markup",
    [
        f'<p>{{}}</p><p>{{}}</p><div class="yahoo_quoted"><p>Bo wrote:</p><p>{EARLIER}</p></div>',
        '<div style="display: none">A preview.</div><p>{}</p><p>{}</p>',
        '<div class="gmail_signature"></div><p>{}</p><p>{}</p>',
        '<div id="AppleMailSignature">{}</div><div id="AppleMailSignature">{}</div>',
        '<p>{}</p><blockquote style="margin:0 0 0 40px;border:none">{}</blockquote>',
        f"<pre>{{}}\n\n{{}}\n\nBo wrote:\n&gt; {EARLIER}</pre>",
        "<p>{}</p><p>{}</p><table><tr><th>Subject:</th><td>plan</td></tr><tr><th>Date:</th>"
        f"<td>4 June 08:55</td></tr><tr><th>From:</th><td>Bo</td></tr></table><p>{EARLIER}</p>",
    ],
)
def test_html_beside_an_empty_plain_part(read_file, markup):
    mail = EmailMessage()
    mail["From"] = "ann@example.org"
    mail.set_content("")
    mail.add_alternative(markup.format(*WORDS.split("\n")), "html")
    assert read_file("a.eml", bytes(mail)).documents[0].text == WORDS


def test_text_on_both_sides_of_a_picture(read_file):
    mail, (first, second) = EmailMessage(), WORDS.split("\n")
    mail["From"] = "ann@example.org"
    mail.set_content(first)
    mail.add_attachment(b"GIF89a", "image", "gif", disposition="inline", filename="a.gif")
    mail.add_attachment(second, disposition="inline")
    assert read_file("a.eml", bytes(mail)).documents[0].text == WORDS


@pytest.mark.parametrize(
    "headers",
    [
        "Von:\tAnn <ann@example.org>\nGesendet:\t4. Juni 2024 09:12\nAn:\tBo\nBetreff:\tPlan",
        "Subject:\nRe: plan\nFrom:\nAnn <ann@example.org>\nDate:\n04/06/2024, 09:12",
    ],
)
def test_a_message_saved_as_a_program_shows_it(read_file, headers):
    [document] = read_file("a.txt", f"{headers}\n\nNote: {WORDS}").documents
    assert (document.text, document.label) == (f"Note: {WORDS}", "ann@example.org")


@pytest.mark.parametrize(
    "text",
    [
        "This message is only to say that I feel privileged to know you.\nI will miss you.",
        "Hi Bo,\nThis email is intended only to remind you of Friday.",
        "Hi Bo,\nCheck the sums before you print this.\nOur registered office has moved.",
        "Hi Bo,\nWe need these:\nMilk\nBrown Bread",
        "Hi Bo,\nSent from my office on Monday, the parcel never came.",
        "Hi Bo,\nIt went well.\nMy new number is 0113 496 0123",
        "Here is my train.\nFrom: Leeds 10:30\nTo: York 11:05\nPrice: 12 pounds\nCome and meet it.",
        "On 4 July 1845, at 10:30, Thoreau wrote:\nI went to the woods.",
        "In 2019, at 10:30 on Monday, my teacher wrote:\nYou are late again.",
        "I told the editor (ed@example.org) on 4 June 2020 at 10:30:\nYour paper is wrong.",
        "Begin your message like this:\nDear Sir, I am writing to you.",
        "It came late.\nSent from London by Royal Mail, it took a week.",
        "The effect was large.\n>50% of the pupils agreed.\nThat surprised us.",
    ],
)
def test_prose_that_resembles_what_mail_adds_stays(text):
    assert as_mail(HEAD + text) == clean(text) == text


@pytest.mark.parametrize("tag", ["[Ann]", "[AL]:", "Lee:", "* [Ann2]", "[Ann@Org]", "AL->"])
def test_signed_answers_in_the_message_under_a_reply_stay(tag):
    under = f"From: {SENT}\nSent: Monday\nTo: Ann\n\n"
    body = f"See below.\n\n{under}When?\n{tag} On Friday.\n[Bo] Why?\n\n{under}{tag} Never.\n"
    assert as_mail(HEAD + body) == "See below.\nOn Friday."


def test_a_short_answer_between_quoted_lines_stays():
    asked = "> Tell me if you would rather meet in the office or at the café by the river"
    assert as_mail(f"{HEAD}{asked}\nThe café.\n> And when?\nAt six.") == "The café.\nAt six."


def test_a_line_like_a_field_above_an_earlier_message_stays():
    text = f"{WORDS}\nNote: bring tea.\n\nFrom: {SENT}\nSent: Monday\nTo: Ann\n\n{EARLIER}"
    assert as_mail(text) == f"{WORDS}\nNote: bring tea."


@pytest.mark.parametrize(
    "last", ["Pay up", "You have until Friday", "Or Else!", "Nobody else knows about it."]
)
@pytest.mark.parametrize("closing", ["Thanks,", "Regards,\nAnn", "--", "_____"])
def test_what_is_said_under_a_closing_stays(closing, last):
    assert as_mail(f"{HEAD}{WORDS}\n\n{closing}\n{last}").endswith(last)


def test_a_mailbox_that_python_wrote(tmp_path, read):
    texts = ["It is late.\nFrom here I walk.", "Ça va.", "From me: nothing."]
    box = mailbox.mbox(tmp_path / "box.mbox")
    for text in texts:
        mail = EmailMessage()
        mail["From"] = '"Lee, Ann" <ann@example.org>'
        mail.set_content(text)
        box.add(mail)
    box.close()
    found = [(text.label, text.text) for text in read(tmp_path / "box.mbox").documents]
    assert found == [("ann@example.org", text) for text in texts]


@pytest.mark.parametrize(
    ("name", "opening"),
    [
        ("2001-May.txt", "From ann at example.org  Thu May  3 10:02:00 2001"),
        ("L.LOG0105A", "=" * 73),
    ],
)
def test_the_archives_of_lists(read_file, name, opening):
    senders = ["ann at example.org (Ann Lee)", "Bo via Club <club@example.org>"]
    archive = "".join(f"{opening}\nFrom: {sender}\n\nIt is late.\n\nAnn\n\n" for sender in senders)
    found = [(text.label, text.text) for text in read_file(name, archive).documents]
    assert found == [("ann@example.org", "It is late."), ("Bo", "It is late.\nAnn")]


@pytest.mark.parametrize(
    ("label", "codec", "text"),
    [
        ("ks_c_5601-1987", "cp949", "똠방각하"),
        ("x-sjis", "cp932", "髙橋"),
        ("iso-8859-8-i", "cp1255", "שלום"),
    ],
)
def test_charsets_under_their_labels_in_mail(read_file, label, codec, text):
    head = f"From: a@example.org\nContent-Type: text/plain; charset={label}\n\n"
    assert read_file("a.eml", (head + text).encode(codec)).documents[0].text == text


def test_bare_forwards_are_counted_and_stop_nothing(write, check, essay):
    files = {f"{at}.eml": message("ann", "> Only this." if at else essay(at)) for at in range(9)}
    notes = {note.kind: note for note in check(write(files)).findings}
    assert "rejected" not in notes
    assert notes["skipped"].sentence.startswith("skipped 8 messages")


def test_a_last_remark_is_not_taken_for_the_senders_name(read_file):
    [document] = read_file("a.eml", message("will", f"{WORDS}\n\nI will")).documents
    assert document.text == f"{WORDS}\nI will"
