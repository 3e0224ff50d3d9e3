import os
import random

import pytest
from hypothesis import HealthCheck, settings

from tests.randomised import LONGER

_EXAMPLES = 25
_COMMON = settings(database=None, deadline=None, suppress_health_check=list(HealthCheck))
settings.register_profile("seeded", _COMMON, derandomize=True, max_examples=_EXAMPLES)
settings.register_profile("long", _COMMON, derandomize=False, max_examples=_EXAMPLES * LONGER)
settings.load_profile("seeded")


def _is_long(config):
    return config.getoption("hypothesis_profile") == "long"


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config):
    config.addinivalue_line("markers", "randomised: tries random cases without Hypothesis")
    if _is_long(config):
        # In the environment, so that parallel workers collect the same tests.
        seed = os.environ.setdefault("FUZZC_SEED", str(random.randrange(10**9)))
        config.option.hypothesis_seed = seed


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    # CI has every tool and table, so there a skipped test is a failed one.
    if report.skipped and os.environ.get("FUZZC_NO_SKIPS") and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"skipped where nothing may be: {report.longrepr[-1]}"
    if report.failed and _is_long(item.config):
        command = f"pytest --hypothesis-profile=long {item.nodeid!r}"
        report.sections.append(("To reproduce", f"FUZZC_SEED={os.environ['FUZZC_SEED']} {command}"))
    return report
