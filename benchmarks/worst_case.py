"""How far the proved bound on `predict`'s instructions lies above the most that were seen.

Each table's model of fold 0 is built in each form, for each chip, and run on 200 of the rows that
verification chooses. The figures are geometric means over the models that have a bound.
"""

from collections import defaultdict

from benchmarks.cache import trained
from benchmarks.tables import arguments, geometric_mean, print_table, suite
from fuzzc import api
from fuzzc.model.types import Model
from fuzzc.verification import chips
from fuzzc.verification.c.harness import spread
from fuzzc.verification.c.integer import quantize
from fuzzc.verification.c.interface import read_interface
from fuzzc.verification.rows import verification_rows
from fuzzc.verification.tools import scratch_folder

ROWS = 200
INTEGER = {"integer": True, "accept_rounding": True}
BUILDS = {
    ("float", "cortex-m4f"): {},
    ("float", "cortex-m0"): {},
    ("integer", "cortex-m0"): INTEGER,
    ("integer", "atmega328p"): INTEGER,
    ("compact", "cortex-m0"): INTEGER | {"compact": True},
}


def cost(model: Model, chip: str, options: dict[str, bool]) -> chips.Cost:
    x = spread(verification_rows(model), ROWS)
    with scratch_folder() as folder:
        api.compile(model, folder / "model.c", only="predict", verify=False, **options)
        interface = read_interface(folder / "model.c")
        rows = quantize(model, interface.scales(model), x) if interface.integer else x
        return chips.measure(chip, [interface.source], interface.entries["predict"].function, rows)


def summary(costs: list[chips.Cost]) -> list[object]:
    bounded = [each for each in costs if each.worst is not None]
    figures = ((c.mean, c.worst_seen, c.worst) for c in bounded)
    return [f"{len(bounded)} of {len(costs)}", *map(geometric_mean, zip(*figures, strict=True))]


def main() -> None:
    costs = defaultdict(list)
    for table in suite(arguments(__doc__).parse_args()):
        model = trained(table.split(0)[0])
        for (form, chip), options in BUILDS.items():
            costs[form, chip].append(cost(model, chip, options))
    header = ["Code", "Chip", "Bounded", "Mean", "Most seen", "Bound"]
    print_table(header, ([*build, *summary(each)] for build, each in costs.items()))


if __name__ == "__main__":
    main()
