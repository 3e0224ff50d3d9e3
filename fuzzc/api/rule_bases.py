"""Show, compare, shrink and import rule bases."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from fuzzc.api.controllers import show_controller
from fuzzc.api.models import ModelLike, load_classifier_model, load_model
from fuzzc.data.options import Data, TableFile, as_list
from fuzzc.errors import FuzzcError
from fuzzc.files import StrPath, guard_output, marked, write_files
from fuzzc.model.types import Model
from fuzzc.report.text import model_text
from fuzzc.systems import is_system
from fuzzc.training.settings import Progress, no_progress

if TYPE_CHECKING:
    from fuzzc.report.diff import Diff
    from fuzzc.training.rrc.exact import Minimized

# Pages from before 0.2 name no generator.
_is_our_page = marked(rb'name="generator" content="fuzzc|unsafe-inline\'">\s+<title>Rules for ')


def show(
    model: ModelLike,
    *,
    html: StrPath | None = None,
    data: Data | None = None,
    target: str | None = None,
    force: bool = False,
) -> str:
    """The rules and their terms as text. With `html`, also write a page for a design review.

    Labelled `data` adds to the page each rule's support and precision, and the confusion matrix.
    """
    if html is not None:
        guard_output(html, _is_our_page, (model, data), force)
    model = load_model(model)
    if model.control is not None:
        return show_controller(model, html, data)
    if html is not None:
        write_files({Path(html): _page(model, data, target).encode()})
    elif data is not None:
        raise FuzzcError("--data goes with --html; evaluate scores a model on rows")
    return model_text(model)


def _page(model: Model, data: Data | None, target: str | None) -> str:
    from fuzzc.report.html import page

    if data is None:
        return page(model)
    from fuzzc.data.inputs import read_labelled, read_maybe_labelled
    from fuzzc.data.recordings.rows import stretches
    from fuzzc.report.timeline import timelines

    if model.window is None:
        return page(model, read_labelled(model, data, target))
    drawn = timelines(model, stretches(model, data, target=target))
    return page(model, read_maybe_labelled(model, data, target)[1], drawn)


def diff(
    old: ModelLike,
    new: ModelLike,
    *,
    data: Data | None = None,
    target: str | None = None,
    ignore_scales: bool = False,
) -> Diff:
    """What changed, and whether code written for `old` can call `new`. Print it to read it."""
    from fuzzc.report import diff

    return diff.diff(load_model(old), load_model(new), data, target, integer=not ignore_scales)


def minimize(
    source: ModelLike | Data,
    *,
    data: Data | None = None,
    target: str | None = None,
    ignore: Sequence[str] = (),
    progress: Progress = no_progress,
) -> Minimized:
    """Shrink a decision table without changing a decision, or a model as far as `data` agrees.

    The result's `model` is the smaller one; `before` and `after` measure the two.
    """
    from fuzzc.rule_bases.decision_tables import minimize_table
    from fuzzc.rule_bases.trained import minimize_model

    model = source.path if isinstance(source, TableFile) else source
    if isinstance(model, str | Path) and is_system(model):
        load_classifier_model(model, "minimize")
    if data is not None:
        if ignore:
            raise FuzzcError("--ignore is for a decision table, not a model")
        return minimize_model(load_classifier_model(model, "minimize"), data, target)
    is_model_file = isinstance(model, str | Path) and Path(model).suffix.lower() == ".json"
    if is_model_file or isinstance(getattr(model, "model_", model), Model):
        load_classifier_model(model, "minimize")
        raise FuzzcError("a model is minimized against labelled rows; pass --data")
    return minimize_table(source, target, as_list(ignore), progress)


def import_ivturs(database: StrPath, rulebase: StrPath, data: Data) -> Model:
    """The model in the IVTURS authors' two output files, trained on the KEEL file `data`."""
    from fuzzc.rule_bases import ivturs

    return ivturs.import_ivturs(database, rulebase, data)
