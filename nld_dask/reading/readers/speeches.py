"""A TEI play's speeches, chosen by speaker, act or scene, as one document or as several."""

import re

from nld_dask.base.errors import NldError
from nld_dask.reading import plays
from nld_dask.reading.opening import decode
from nld_dask.reading.options import CorpusOptions
from nld_dask.reading.readers import read_content
from nld_dask.reading.records import Content, Part

_DECLARATION = re.compile(r"\A\s*<\?xml[^>]*>")


def chosen_speeches(whole: Content, data: bytes, name: str, options: CorpusOptions) -> Content:
    """`whole` is what the file gave, and so shows it to be well formed."""
    if whole.parts:
        raise NldError("a teiCorpus; to choose speeches, give each play a file")
    wanted = {plays.SPEAKER: options.speakers, plays.ACT: options.acts, plays.SCENE: options.scenes}
    chosen = plays.chosen_parts(decode(data), wanted, options.divide)
    if chosen is None:
        raise NldError("not a TEI play, so it has no speakers, acts or scenes to choose")
    if not chosen:
        raise NldError("no speech in it has the chosen speaker, act and scene")
    # The parts of one play share its subject, so they must stay on one side of a split.
    fields = {"group": name, **whole.fields} if options.divide else whole.fields
    parts = [Part(part, 1, _read(xml)._replace(fields=fields)) for part, xml in chosen.items()]
    return Content("", notices=whole.notices, parts=parts)


def _read(xml: str) -> Content:
    data = _DECLARATION.sub(lambda match: " " * len(match[0]), xml).encode()
    return read_content(data, "xml")._replace(given=data)
