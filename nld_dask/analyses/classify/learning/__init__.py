"""From counts to models, verdicts and scores: plain functions on arrays and tables."""

from nld_dask.analyses.classify.learning.folds import Evaluation, Fold, Split, make_folds
from nld_dask.analyses.classify.learning.held_out import (
    HELD_OUT,
    calibration_bins,
    calibration_error,
    confusion,
    decision_curve,
    held_out_rows,
    rows_of,
)
from nld_dask.analyses.classify.learning.model import Evidence, Model, load_model
from nld_dask.analyses.classify.learning.scores import SCORES, best_baseline, score_table
from nld_dask.analyses.classify.learning.system import System
from nld_dask.analyses.classify.learning.training import fit_model
from nld_dask.analyses.classify.learning.verdicts import predict

__all__ = [
    "HELD_OUT",
    "SCORES",
    "Evaluation",
    "Evidence",
    "Fold",
    "Model",
    "Split",
    "System",
    "best_baseline",
    "calibration_bins",
    "calibration_error",
    "confusion",
    "decision_curve",
    "fit_model",
    "held_out_rows",
    "load_model",
    "make_folds",
    "predict",
    "rows_of",
    "score_table",
]
