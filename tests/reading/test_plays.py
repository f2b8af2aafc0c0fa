import pytest

import nld_dask
from nld_dask.base.errors import NldError
from nld_dask.reading import plays

PLAY = """<?xml version="1.0" encoding="ISO-8859-1"?>
<TEI xmlns="http://www.tei-c.org/ns/1.0"><teiHeader><titleStmt><author>Anon</author></titleStmt>
<person xml:id="k"><persName>King Noé</persName></person></teiHeader><text><body>
<div type="prologue"><sp><speaker>PROLOGUE.</speaker><l>We come to play.</l></sp></div>
<div type="act"><head>Act the first</head><!-- <sp who="#ghost"> -->
 <div type="scene"><stage>Enter two.</stage>
  <sp who="#k"><speaker>KING</speaker><l>Who is there?</l></sp>
  <sp who="#maid"><speaker>MAID</speaker><l>It is I, <stage>Aside.</stage>your maid.</l></sp></div>
 <div type="scene"><sp who="#k #maid"><l>We are at the café.</l></sp></div></div>
<div type="act" n="II"><div type="scene" n="1"><sp who="#k"><l>All is over.</l></sp></div></div>
</body></text></TEI>"""


@pytest.fixture
def texts(tmp_path):
    (tmp_path / "play.xml").write_text(PLAY, "latin-1")

    def read(**options):
        table = nld_dask.read_corpus(tmp_path / "play.xml", **options)
        assert table.unit.nunique() == 1
        return dict(zip(table.id, table.text.str.split().str.join(" "), strict=True))

    return read


def test_divisions_lie_where_their_elements_do():
    found = plays.divisions(PLAY)
    assert [it.name for it in found if it.kind != "speaker"] == [
        *("prologue", "1", "1.1", "1.2", "II", "II.1")
    ]
    assert PLAY[found[-1].start : found[-1].stop] == '<sp who="#k"><l>All is over.</l></sp>'


def test_choosing_by_speaker_act_and_scene(texts):
    king = {"play": "Who is there? We are at the café. All is over."}
    assert texts(speakers="king noé") == texts(speakers="k") == king
    assert texts(speakers="Maid", scenes="1.1") == {"play": "It is I, your maid."}
    assert texts(acts=["prologue", "II"]) == {"play": "We come to play. All is over."}
    with pytest.raises(NldError, match="no speech"):
        texts(speakers="ghost")


def test_a_text_for_each_division_and_all_in_one_unit(texts):
    assert list(texts(divide="scene")) == ["play/1.1", "play/1.2", "play/II.1", "play/prologue"]
    assert texts(divide="speaker", acts="II") == {"play/King Noé": "All is over."}


def test_what_is_chosen_keeps_its_offsets():
    [only] = plays.chosen_parts(PLAY, {"speaker": ["maid"]}, None).values()
    assert (len(only), only.index("your maid")) == (len(PLAY), PLAY.index("your maid"))
