"""Set a model's decision on new rows."""

from collections.abc import Mapping

from fuzzc.api.models import ModelLike, load_classifier_model
from fuzzc.data.options import Columns, Data
from fuzzc.errors import FuzzcError
from fuzzc.model.types import Label, Model
from fuzzc.training.settings import Settings


def tune(
    model: ModelLike,
    data: Data,
    *,
    alarm: Label | None = None,
    false_alarms: float | None = None,
    recall: float | None = None,
    cost: Mapping[Label, float] | None = None,
    max_error: float | None = None,
    columns: Columns | None = None,
    independent_rows: bool = False,
) -> Model:
    """The model with its decision set on labelled rows that it was not trained on.

    The rules and probabilities stay. What the model's own goal asks is met again, unless a new
    goal for the label, or a new `max_error`, replaces that part.

    `columns` may name the target, and the columns of groups, times and weights.
    """
    from fuzzc.evaluation.reading import for_model
    from fuzzc.evaluation.study import goal_of
    from fuzzc.training.decision.tune import on_new_rows

    model = load_classifier_model(model, "tune")
    if alarm is None and (false_alarms, recall) != (None, None):
        alarm = goal_of(model).alarm
    asked = Settings(
        alarm=alarm, false_alarms=false_alarms, recall=recall, cost=cost, max_error=max_error
    )
    if not (goal := asked.goal.after(goal_of(model))):
        raise FuzzcError("give --alarm with --false-alarms or --recall, --cost, or --max-error")
    rows, _ = for_model(model, data, columns or Columns())
    return on_new_rows(model, rows, goal, independent_rows)
