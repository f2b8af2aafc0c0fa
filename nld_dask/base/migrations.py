"""All that is known of older stored formats: each function turns one into today's.

A step takes a manifest from one version to the next, so a new format adds one step and changes no
other. `docs/formats.md` lists the versions.
"""

from typing import Any

import pyarrow as pa

Manifest = dict[str, Any]

COMMON_WORD_SPELLING = "common-word-spelling"
"""The family of stored models that took rare words for slips. A job cannot name it."""
COMMONEST_WORD_SPELLING = "commonest-word-spelling"
"""The family of stored models that took a slip for the commonest nearby word, however unlikely."""


def current_model(manifest: Manifest) -> Manifest:
    """The content of a `model.json` of any version up to today's."""
    for step in (_model_2, _model_3)[manifest["format_version"] - 1 :]:
        manifest = step(manifest)
    return manifest


def current_run(record: Manifest) -> Manifest:
    """The content of a `run.json`. It keeps its version, since its tables stay as written."""
    return record | {"recipe": _recipe(record["recipe"], record["format_version"])}


def current_profiles(profiles: pa.Table) -> pa.Table:
    """The profiles of a stored run's texts. Version 2 kept no further columns or corrections."""
    lacking = {
        "further": pa.array([[]] * len(profiles), pa.list_(pa.null())),
        "correction": pa.nulls(len(profiles), pa.large_string()),
    }
    for name in sorted(lacking.keys() - set(profiles.column_names)):
        profiles = profiles.append_column(name, lacking[name])
    return profiles


def _model_2(model: Manifest) -> Manifest:
    """Version 1 was not tested on outsiders or against chance, and did not store its prior."""
    unmeasured = {"beats_chance": True, "log_prior": None, "accuracy": None}
    calibration = unmeasured | model["calibration"]
    return {"outsiders": None, "closed_set": False} | model | {"calibration": calibration}


def _model_3(model: Manifest) -> Manifest:
    """Version 2 had no fingerprints or register, and other names in its calibration."""
    renamed = {"sharpness": "inverse_temperature", "doubt": "smoothing"}
    calibration = {renamed.get(key, key): value for key, value in model["calibration"].items()}
    recipe = _recipe(model["recipe"], model["format_version"])
    lacking = {"fingerprints": None, "oddity": None}
    return model | lacking | {"calibration": calibration, "recipe": recipe}


def _recipe(recipe: Manifest, version: int) -> Manifest:
    """In version 1 `spelling` took rare words for slips. In version 2 that was a setting.

    Both took a slip for the commonest word. A run of version 2 without the setting is today's.
    """

    def family(table: Manifest) -> Manifest:
        if table["like"] != "spelling" or (version > 1 and "knows_rare_words" not in table):
            return table
        knows_rare_words = table.get("knows_rare_words", False)
        return {"like": COMMONEST_WORD_SPELLING if knows_rare_words else COMMON_WORD_SPELLING}

    return recipe | {
        "features": {name: family(table) for name, table in recipe["features"].items()}
    }
