"""Classifies any text into any number of classes; docs/text.md is the manual. Bad input is a SpamdError."""

from spamd.text.classifier import DEFAULT_METHOD, METHODS, Classifier, Prediction, load, train
from spamd.text.corpus import Corpus, read_csv, read_folders, read_index, read_jsonl
from spamd.text.evaluation import Result, cross_validate, evaluate, split
from spamd.text.method import Options

__all__ = [
    "DEFAULT_METHOD",
    "METHODS",
    "Classifier",
    "Corpus",
    "Options",
    "Prediction",
    "Result",
    "cross_validate",
    "evaluate",
    "load",
    "read_csv",
    "read_folders",
    "read_index",
    "read_jsonl",
    "split",
    "train",
]
