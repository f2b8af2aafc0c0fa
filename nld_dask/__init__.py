"""Native-language identification and authorship attribution from syntax."""

from importlib import import_module
from typing import Any

__version__ = "0.3.0"

# Each name is imported on first use, so that the command line does not wait for scikit-learn.
_EXPORTS = {
    "base.errors": ("NldError",),
    "corpus.reading": ("SAMPLE",),
    "api.corpora": ("open_corpus", "read_corpus"),
    "api.documents": ("parse",),
    "api.stored": ("open_results", "open_run"),
    "api.transformers": ("BayesianTsgFeatures", "CfgFeatures", "DoubleDopFeatures", "Features"),
    "analyses.classify.stored_run": ("Run",),
    "syntax.notation.fragment": ("Fragment",),
}
_MODULE_OF = {name: module for module, names in _EXPORTS.items() for name in names}
_OTHER_NAMES = {"search_corpus": "search"}
_PUBLIC_MODULES = ("corpus", "parser", "style", "trees", "tregex")


def __getattr__(name: str) -> Any:
    if name in _PUBLIC_MODULES:
        return import_module(f"{__name__}.{name}")
    analyses = import_module(f"{__name__}.analyses")
    if command := analyses.FUNCTIONS.get(_OTHER_NAMES.get(name, name)):
        return analyses.load_command(command)
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    functions = import_module(f"{__name__}.analyses").FUNCTIONS
    return sorted([*_MODULE_OF, *functions, *_OTHER_NAMES, "__version__"])
