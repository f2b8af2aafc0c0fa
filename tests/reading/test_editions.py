"""Word files, TEI editions, surveys, old encodings and released corpora, as they come."""

import io
import zipfile

import openpyxl
import pytest
from openpyxl.styles import Font

from nld_dask.base.errors import NldError

WORD = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
STYLES = (
    f'<w:styles {WORD}><w:style w:styleId="Secret"><w:rPr><w:vanish/></w:rPr></w:style>'
    '<w:style w:styleId="Aside"><w:basedOn w:val="Secret"/></w:style></w:styles>'
)


def word_file(body):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as package:
        package.writestr("word/document.xml", f"<w:document {WORD}><w:p>{body}</w:p></w:document>")
        package.writestr("word/styles.xml", STYLES)
    return data.getvalue()


def run(text, properties=""):
    return f"<w:r><w:rPr>{properties}</w:rPr><w:t>{text}</w:t></w:r>"


@pytest.mark.parametrize(
    ("properties", "is_seen"),
    [
        *((f'<w:vanish w:val="{off}"/>', True) for off in ("0", "false", "off")),
        *((f'<w:vanish w:val="{on}"/>', False) for on in ("1", "true", "on")),
        ("<w:vanish/>", False),
        ('<w:rStyle w:val="Aside"/>', False),
        ('<w:rStyle w:val="Aside"/><w:vanish w:val="0"/>', True),
    ],
)
def test_hidden_text_in_word(read_file, properties, is_seen):
    note = run("12", '<w:vertAlign w:val="superscript"/>')
    body = run("We saw ") + run("the lake ", properties) + run("at noon.") + note
    [document] = read_file("a.docx", word_file(body)).documents
    assert document.text == f"We saw {'the lake ' * is_seen}at noon."
    assert dict(document.removed).get("hidden", 0) == 2 * (not is_seen)


@pytest.mark.parametrize(("value", "text"), [("1", "Yes."), ("0", "Yes. Type here.")])
def test_a_forms_prompt_in_word(read_file, value, text):
    field = (
        f'<w:sdt><w:sdtPr><w:showingPlcHdr w:val="{value}"/></w:sdtPr>{run("Type here.")}</w:sdt>'
    )
    assert read_file("a.docx", word_file(run("Yes. ") + field)).documents[0].text == text


def tei(body, author="Ann Writer"):
    header = f"<teiHeader><fileDesc><titleStmt><author>{author}</author></titleStmt></fileDesc>"
    return f"<TEI>{header}</teiHeader><text><body><p>{body}</p></body></text></TEI>"


@pytest.mark.parametrize(
    ("body", "text"),
    [
        ("I will not<stage>Sits.</stage>go [<stage>Exit</stage>] home.", "I will not go home."),
        ("a diffi-<lb/>cult, nar-\n <pb/><fw>12</fw><lb/>row road", "a difficult, narrow road"),
        ('a well-<lb break="no"/>known ro\n<lb break="no"/>ad', "a well-known road"),
        ('It fell<ref target="#n1">1</ref> in <ref target="#m">May</ref>.', "It fell in May."),
        ('<w>Go</w><w join="left">od</w> <pc>!</pc>', "Good!"),
    ],
)
def test_tei_bodies(read_file, body, text):
    assert read_file("a.xml", tei(body)).documents[0].text == text


@pytest.mark.parametrize(("opens", "closes"), ["‘’", "“”", '""', "''"])
def test_a_tokenised_edition_reads_as_its_plain_twin(read_file, opens, closes):
    tokens = "{0} I do n't know , {1} said Ann 's well - read aunt ( again ) . {0} Go ! {1}"
    tokens = tokens.format(opens, closes)
    body = "\n".join(
        f"<w>{it}</w>" if it[-1].isalpha() else f"<pc>{it}</pc>" for it in tokens.split()
    )
    expected = '"I don\'t know," said Ann\'s well-read aunt (again). "Go!"'
    assert read_file("a.xml", tei(body)).documents[0].text == expected


@pytest.mark.parametrize(
    "author",
    [
        "Ann Writer (1801-1870).",
        "Ann Writer, 1801-1870",
        "Ann Writer [pseud.] (b. 1801)",
        "Ann Writer (<date>1801</date>–<date>1870</date>) <idno>Q1</idno>",
        "<persName><forename>Ann</forename><surname>Writer</surname></persName>"
        "<persName>Anna Autorin</persName><idno>Q1</idno>",
    ],
)
def test_an_authors_name_alone_is_the_label(read_file, author):
    assert read_file("a.xml", tei("Yes.", author)).documents[0].label == "Ann Writer"


@pytest.mark.parametrize("encoding", ["mac_roman", "gbk", "big5", "cp949", "euc_jp", "cp932"])
@pytest.mark.parametrize("text", ["I don’t know.", "He said “no” to me."])
def test_an_old_encoding_is_read_rightly_or_named(write, check, read, encoding, text):
    folder = write({"a.txt": text.encode(encoding)})
    is_right = (
        read(folder).documents[0].text.isascii() and "f" not in read(folder).documents[0].text
    )
    assert is_right or "garbled" in [note.kind for note in check(folder).findings]


def test_accents_are_not_garbled(write, check):
    folder = write({"a.txt": "¡Hola! ¿Qué? Émile, Óscar and ÖZ paid £5 or £½ in SÃO JOÃO."})
    assert "garbled" not in [note.kind for note in check(folder).findings]


@pytest.mark.parametrize(
    "top",
    [
        "ResponseId,Q1,Q2\nResponse ID,Where from?,Tell us.",
        'Code,Q1,Q2\nCode?,Where from?,Tell us.\n"{""ImportId"":""a""}",,',
        "Respondent ID,Q1,Q2\n,Response,Open-Ended Response",
    ],
)
def test_a_surveys_further_header_rows(read_file, top):
    table = f"{top}\nR1,Thai,It is hot.\n{top}\nR2,Greek,It is old.\n"
    reading = read_file("a.csv", table, text_column="Q2", label_column="Q1")
    assert [it.label for it in reading.documents] == ["Thai", "Greek"]
    assert any("more header row" in notice.message for notice in reading.notices)


def test_styled_cells_far_from_a_table_are_no_part_of_it(read_file):
    book, data = openpyxl.Workbook(), io.BytesIO()
    for row in (["text", "label"], ["It is hot.", "Thai"]):
        book.active.append(row)
    for place in ("XFD1", "XFD2", "XFD1048576"):
        book.active[place].font = Font(bold=True)
    book.save(data)
    assert [it.label for it in read_file("a.xlsx", data.getvalue()).documents] == ["Thai"]


def test_locness_has_many_essays_in_a_file(write, read):
    essays = "<ICLE-US-MRQ-0001.1>\nOne <*> thing.\n\n<ICLE\x1eBR\x1eSUR\x1e0002.1>\nAnother.\n"
    documents = read(write({"mixed.txt": essays + "<ICLE-US-MRQ-0001.1>\nA third."})).documents
    assert [(it.id, it.label, it.line, it.text) for it in documents] == [
        ("mixed/US-MRQ-0001.1", "US", 1, "One thing."),
        ("mixed/BR-SUR-0002.1", "BR", 4, "Another."),
        ("mixed/US-MRQ-0001.1#2", "US", 6, "A third."),
    ]


def test_locness_keeps_its_hyphens_and_the_spaces_beside_its_tags(read_file):
    file = "<ICLE-US-MRQ-0001.1>\nA two\x1emodel view of the <?>making<?> of it."
    assert read_file("a.txt", file).documents[0].text == "A two-model view of the making of it."


def test_locness_as_released_has_an_essay_under_each_heading_or_code(write, check):
    files = {
        "alevels3.txt": "Fox hunting  - FH01\r\n\r\nIt is cruel.\r\n\r\nFox hunting - FH02\r\nNo.",
        "alevels5.txt": "001\r\nA lottery.\r\n002\r\nIt cost\r\n100 pounds.",
        "BRSUR1.txt": "<ICLE-BR-SUR-0001.1>\nCamus.\n"
        "<ICLE-BR-SUR-0002.1>\nlost\n<ICLE-BR-SUR-0003.1>\nOui.",
        "BRSUR2.txt": "<ICLE-BR-SUR-0001.2>\nCandide.\n<ICLE-BR-SUR-0003.2>\nPangloss.",
        "LOCNESSdescriptionall.pdf": "%PDF",
    }
    result = check(write({f"LOCNESS-corpus/{name}": text for name, text in files.items()}))
    assert [row[:5] for row in result.counts] == [("ALEV", 4, 4, 4, 10), ("BR", 4, 4, 4, 4)]


@pytest.mark.parametrize("other", ["LOCNESS/USARG.txt", "mine.csv", "more.zip"])
def test_a_corpus_beside_a_published_one_is_not_dropped(write, read, other):
    files = {f"FRUB100{n}.txt": "Some words." for n in range(9)}
    folder = write(files | {other: "text\nHi."})
    with pytest.raises(NldError, match=rf"ICLE and also 1 other file \({other}\).*--layout icle"):
        read(folder)
    assert len(read(folder, layout="icle").documents) == 9


def test_only_the_originals_of_icnales_edited_essays_are_read(write, read):
    names = [
        f"W_{it}_PTJ0_001_B1_1_{form}.txt" for it in ("CHN", "JPN") for form in ("ORIG", "EDIT")
    ]
    documents = read(write({f"EE_Unmerged/{name}": name[-8:-4] for name in names})).documents
    assert [(it.label, it.group, it.text) for it in documents] == [
        ("CHN", "CHN_001", "ORIG"),
        ("JPN", "JPN_001", "ORIG"),
    ]


def test_pans_answers_are_no_texts_and_its_questioned_texts_have_no_label(write, read):
    files = {f"EE00{n}/{it}.txt": "Yes." for n in (1, 2) for it in ("known01", "unknown")}
    files |= {"truth.txt": "EE001 Y\nEE002 N", "truth.json": '{"problems": [{"answer": "Y"}]}'}
    assert [it.label for it in read(write(files)).documents] == ["EE001", None, "EE002", None]


@pytest.mark.parametrize(
    "body",
    [
        "<p>We saw the <app><rdg>lake</rdg><rdg>pond</rdg></app>.</p>",
        "<p>We saw the <app><rdg>pond</rdg> <lem>lake</lem></app>.</p>",
        "<p>We saw the la<choice>\n <reg>c</reg>\n <orig>k</orig>\n</choice>e.</p>",
        "<p>We saw the <choice><unclear>lake</unclear><unclear>lane</unclear></choice>.</p>",
        "<p>We saw the <subst><del>pond</del> <add>lake</add></subst>.</p>",
        '<p>We saw the la<pc force="weak">-</pc><lb break="no"/>ke.</p>',
        '<p>We<lb/>saw<pb/>the la<lb rend="hyphen"/>ke.</p>',
        "<p>We saw the la<pb/>ke.</p>",
        "<p><label>12.</label> We saw the lake<index><term>lakes</term></index>.</p>",
        '<div><p>We saw the lake.</p></div><div type="notes"><p>It is dry now.</p></div>',
        "<dateline>Leeds</dateline><p>We saw the lake.</p><listBibl><bibl>Lee</bibl></listBibl>",
    ],
)
def test_other_editors_habits(read_file, body):
    about = "<standOff><listPerson><person>Bo</person></listPerson></standOff>"
    file = f"<TEI>{about}<text><body>{body}</body></text></TEI>"
    assert read_file("a.xml", file).documents[0].text == "We saw the lake."


@pytest.mark.parametrize(
    "speech",
    ["<said>\nCome <hi>here</hi>, </said>", "<q>‘Come here,’</q> ", "‘<q>Come here,</q>’ "],
)
def test_an_element_in_place_of_quotation_marks(read_file, speech):
    file = f"<TEI><text><body><p>{speech}she said.</p></body></text></TEI>"
    assert read_file("a.xml", file).documents[0].text == '"Come here," she said.'


@pytest.mark.parametrize(
    "header",
    [
        "Respondent ID,Collector ID,L1,Essay\n,,Response,Respuesta abierta",
        "Response ID,Date submitted,L1,Essay\nid,submitdate,Q1,Q2",
        "ResponseId,StartDate,L1,Essay\nBeantwortungs-ID,Startdatum,Muttersprache?,Schreiben Sie",
        "Response ID,Date submitted,L1,Essay",
    ],
)
def test_the_second_header_row_of_any_survey(read_file, header):
    rows = f"{header}\n1,,Thai,It is one.\n2,2024-06-04,Greek,It is two."
    assert [it.label for it in read_file("a.csv", rows).documents] == ["Thai", "Greek"]


@pytest.mark.parametrize(("options", "count"), [({}, 1), ({"level_column": "course"}, 0)])
def test_an_unused_column_that_may_be_the_level_is_pointed_out(read_file, options, count):
    reading = read_file("a.csv", "id,l1,age,course,essay\n1,Thai,19,SPA 2,Es uno.", **options)
    hints = [it.examples for it in reading.notices if "--level-column" in it.message]
    assert hints == ["perhaps 'course'"] * count


def test_a_reading_aid_above_a_word_is_not_read(read_file):
    ruby = f"<w:ruby><w:rt>{run('leik')}</w:rt><w:rubyBase>{run('lake')}</w:rubyBase></w:ruby>"
    file = word_file(f"{run('The')}<w:r><w:ptab/>{ruby}</w:r>")
    assert read_file("a.docx", file).documents[0].text == "The lake"


HANDS = '<handNote xml:id="a" scope="major"/><handNote xml:id="b" scope="minor"/>'


@pytest.mark.parametrize(
    "body",
    [
        'We saw the <w>la- <lb break="no"/>-ke</w>.',
        'We saw the <w>la<supplied>-</supplied>\n<lb break="no"/>ke</w>.',
        'We saw the <add hand="#a">lake</add><add hand="#b">side</add>.',
        'We saw <del hand="#b">the </del><del hand="#a">a </del>lake.',
        'We saw the lake.<handShift new="#b"/> Filed.<handShift new="#a"/>',
        'We saw <addSpan hand="#b" spanTo="#e"/>Filed <hi>here</hi><anchor xml:id="e"/>the lake.',
        'We saw <delSpan spanTo="#e"/>a pond <anchor xml:id="e"/>the lake.',
        "We <add>saw</add>the<gap unit='words'/>l<unclear>a</unclear>ke.",
        "We saw the la<add>-ke</add>.",
        "We saw the la<supplied>-</supplied> <lb/>-ke.",
        "We saw the<add place='marginleft'>194</add> <seg type='catch'>lake</seg><pb/>lake.",
        "We saw the<space/><orig>lake</orig><reg>loch</reg>.",
        "We saw the <choice><orig>lake</orig></choice><reg>loch</reg>.",
        "We <add>˄</add> <add>saw</add> the lake.",
        "We saw the <app><rdgGrp><rdg>pond</rdg></rdgGrp><rdgGrp><lem>lake</lem></rdgGrp></app>.",
    ],
)
def test_a_manuscripts_hands_and_broken_words(read_file, body):
    file = f"<TEI><teiHeader>{HANDS}</teiHeader><text><p>{body}</p></text></TEI>"
    assert read_file("a.xml", file).documents[0].text == "We saw the lake."


def test_a_word_broken_with_no_mark_is_mended_unless_both_parts_are_words(read_file):
    file = tei("No accom <lb/>modation any <lb/>where near<placeName>Leeds</placeName>.")
    assert read_file("a.xml", file).documents[0].text == "No accommodation any where near Leeds."


def test_spelling_decides_at_the_tags_of_a_transcript(read_file):
    file = tei('D<hi rend="sup">r</hi>Lee is sur <lb/>prised to remem <add>b</add>er a <lb/>part.')
    assert read_file("a.xml", file).documents[0].text == "Dr Lee is surprised to remember a part."


@pytest.mark.parametrize(
    ("body", "text"),
    [
        ("I am un - <lb/>worthy.", "I am unworthy."),
        ("It is high<reg>.</reg><add>one</add> day on.", "It is high. one day on."),
        ("<placeName>Chobe</placeName><sic>recieves</sic> it.", "Chobe recieves it."),
    ],
)
def test_a_transcribers_lost_and_stray_spaces(read_file, body, text):
    assert read_file("a.xml", tei(body)).documents[0].text == text


@pytest.mark.parametrize(
    "note", ['<note place="margin">{}</note>', '<note><add place="margin">{}</add></note>']
)
def test_a_writers_note_in_the_margin_follows_the_text(read_file, note):
    notes = note.format("It was cold.") + '<note place="margin" resp="#ed">In May.</note>'
    file = tei(f"We saw {notes}<placeName>Tette</placeName>at noon.")
    assert read_file("a.xml", file).documents[0].text == "We saw Tette at noon.\nIt was cold."


def test_a_tei_corpus_has_a_document_for_each_text(read_file):
    header = "<teiHeader><titleStmt><author>Bo</author></titleStmt></teiHeader>"
    file = f"<teiCorpus>{header}{tei('One.')}{tei('Two.', '')}</teiCorpus>"
    found = [(text.id, text.label, text.text) for text in read_file("a.xml", file).documents]
    assert found == [("a/1", "Ann Writer", "One."), ("a/2", "Bo", "Two.")]


def test_an_editors_note_within_a_note_in_the_margin(read_file):
    file = tei('We left.<note place="margin">It was cold.<note resp="#ed">In May.</note></note>')
    assert read_file("a.xml", file).documents[0].text == "We left.\nIt was cold."
