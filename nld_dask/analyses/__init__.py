"""A folder for each question, with its settings, tasks, statistics and page.

This module lists the commands. It imports none, so that each pays only for what it uses.
"""

from importlib import import_module
from typing import Any

COMMANDS = {
    "check": ("tools.check:check", "Show what a corpus holds, and what is wrong with it."),
    "run": ("classify.run:run", "Train and test a model, and show what marks each label."),
    "train": ("classify.train:train", "Train a model as `nld run` does, without testing it."),
    "predict": ("classify.predict:predict", "Say which of a model's labels each new text has."),
    "verify": ("verify.command:verify", "Weigh whether a suspect wrote a text."),
    "compare": ("compare.command:compare", "Find which texts are alike, with no labels."),
    "contrast": ("contrast.command:contrast", "Compare two corpora or groups, or test a trend."),
    "search": (
        "search.command:search",
        "Find the sentences that have some words or a construction.",
    ),
    "explore": ("explore.command:explore", "Search a corpus as you type, in the browser."),
    "style": ("style.command:style", "Measure sentence types and tree shapes."),
    "complexity": ("style.complexity:complexity", "Measure each text's syntactic complexity."),
    "errors": ("errors.command:error_rates", "Count each label's corrected errors, by kind."),
    "parse": ("export.parse:parse_corpus", "Parse texts into constituency or dependency trees."),
    "features": ("export.features:feature_table", "Write a table of feature counts."),
    "fragments": ("export.fragments:fragments", "Extract a grammar of tree fragments."),
    "clean": ("tools.clean:clean", "Delete stale tables from a run's folder or a store."),
    "train-parser": ("tools.train_parser:train_parser", "Train a parser on Penn-style trees."),
}
"""For each command, its module and Python function, and what it does."""

FUNCTIONS = {place.partition(":")[2]: name for name, (place, _) in COMMANDS.items()}
"""The command of each Python function."""


def load_command(name: str) -> Any:
    module, _, function = COMMANDS[name][0].partition(":")
    return getattr(import_module(f"{__name__}.{module}"), function)
