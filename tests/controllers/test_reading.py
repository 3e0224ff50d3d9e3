"""Any text gives a model or one clear error; and what real files vary in changes nothing."""

import json
import random
import re
import time

import numpy as np
import pytest

import fuzzc
from fuzzc import FuzzcError
from fuzzc.model import file
from fuzzc.systems import parse_system
from tests.controllers.support import FAN, random_fll
from tests.controllers.test_tools import FUNCTIONS, HEATER, SETS, VALVE
from tests.randomised import each_seed

pytestmark = pytest.mark.filterwarnings("ignore::fuzzc.FuzzcWarning")

FIS = FAN.read_text()
FCL = HEATER.format(terms=SETS, method="COG", accumulation="ACCU : MAX;")
FLL = """Engine: lamp
InputVariable: light
  range: 0 1
  term: dark Ramp 0.6 0.1
  term: bright Gaussian 1 0.3
OutputVariable: power
  range: 0 2
  aggregation: Maximum
  defuzzifier: Centroid 50
  term: low Triangle 0 0.5 1
  term: high Trapezoid 0.5 1 2 2
RuleBlock: main
  conjunction: Minimum
  implication: Minimum
  activation: General
  rule: if light is dark and light is not bright then power is high with 0.9
  rule: if light is very bright then power is low
"""
TEXTS = {".fis": FIS, ".fcl": FCL, ".fll": FLL}
COMMENTS = {".fis": "% größer", ".fcl": "(* größer\n *) // x", ".fll": "# größer"}
JUNK = ["nan", "inf", "-inf", "-1", "0", "1e400", "1e-400", "1e30", "2.5", "9" * 30, "(", ")", ";"]
JUNK += [":", ",", "'", "[", "]", "\n", "not", "any", "and", "is", "\x00", "é", "²", "(*", "none"]


def numbers(model):
    x = (
        np.random.default_rng(0).uniform(-1, 60, (50, len(model.features)))
        / np.arange(1, 51)[:, None]
    )
    return fuzzc.predict(model, x)


def mutated(text, rng):
    parts = re.findall(r"[\w.+-]+|\s+|.", text)
    for _ in range(rng.randint(1, 3)):
        at, other = rng.randrange(len(parts)), rng.choice(parts)
        figures = [i for i, part in enumerate(parts) if re.fullmatch(r"[-\d.]+", part)] or [at]
        match rng.randrange(6):
            case 0:
                del parts[at : at + rng.choice([1, 1, 12])]
            case 1:
                parts.insert(at, f" {rng.choice([*JUNK, other])} ")
            case 2:
                parts[at] = other
            case 3 | 4:
                parts[rng.choice(figures)] = rng.choice(JUNK[:10])
            case 5:
                lines = "".join(parts).splitlines(True)
                lines.insert(rng.randrange(len(lines)), lines.pop(rng.randrange(len(lines))))
                parts = re.findall(r"[\w.+-]+|\s+|.", "".join(lines))
    return "".join(parts)


SEEDS = [
    *TEXTS.items(),
    (".fll", random_fll(3)),
    (".fis", VALVE.format(method="lom", second="-2.2")),
]
SEEDS += [(".fcl", HEATER.format(terms=FUNCTIONS, method="COGF", accumulation=""))]


@pytest.mark.parametrize(("suffix", "text"), SEEDS, ids=range(len(SEEDS)))
@each_seed(1)
def test_damaged_text_gives_a_model_that_works_or_one_line_of_error(suffix, text, seed, rounds=300):
    rng, accepted = random.Random(seed), 0
    for _ in range(rounds):
        try:
            model = parse_system(mutated(text, rng), suffix, "f")
        except FuzzcError as error:
            assert re.fullmatch(
                r"f: (line \d+: |the system has no |there is no \[).{1,250}", str(error)
            )
            continue
        accepted += 1
        assert file.loads(file.dumps(model)) == model
        assert numbers(model).shape == (50, len(model.control.outputs))
    assert rounds / 50 < accepted < rounds


@each_seed(1)
def test_a_damaged_model_file_gives_a_model_or_an_error(seed, rounds=500):
    text, rng, accepted = file.dumps(parse_system(random_fll(5), ".fll")), random.Random(seed), 0
    for _ in range(rounds):
        try:
            model = file.loads(mutated(text, rng))
        except FuzzcError:
            continue
        accepted += 1
        assert numbers(model).shape == (50, len(model.control.outputs))
    assert accepted


@pytest.mark.parametrize("suffix", TEXTS)
@pytest.mark.parametrize(
    ("encoding", "end", "case"),
    [
        ("utf-8", "\n", str.lower),
        ("utf-8-sig", "\r\n", str.upper),
        ("utf-16", "\r\n", str),
        ("cp1252", "\r", str),
    ],
)
def test_comments_case_line_ends_and_encodings(tmp_path, suffix, encoding, end, case):
    lines = [f"\t{line} {COMMENTS[suffix]}\n" for line in TEXTS[suffix].splitlines()]
    path = tmp_path / case(f"system{suffix}")
    path.write_bytes(case("\n".join(lines)).rstrip().replace("\n", end).encode(encoding))
    expected = numbers(parse_system(TEXTS[suffix], suffix))
    np.testing.assert_array_equal(numbers(fuzzc.import_system(path)), expected)


@pytest.mark.parametrize(
    ("suffix", "old", "new", "error"),
    [
        (".fll", "Ramp 0.6 0.1", "Function 1 - x^2", "line 4: a formula term"),
        (".fll", "Ramp 0.6 0.1", "Cosine 0 1", "line 4: the term shape 'Cosine'"),
        (".fll", "Ramp 0.6 0.1", "Triangle 3 2 1", "line 4: .*must not decrease"),
        (".fll", "light is very bright", "power is high", "line 17: chaining .*'power'"),
        (".fll", "conjunction: Minimum", "conjunction: EinsteinProduct", "line 13: .*'EinsteinP"),
        (".fll", "conjunction: Minimum", "conjunction: none", "line 16: no AND operator"),
        (".fll", "General", "Highest 2", "line 15: the activation method 'Highest 2'"),
        (".fll", "Centroid 50", "WeightedAverage", "line 10: Tsukamoto"),
        (".fll", "Centroid 50", "Centroid 99999", "line 6: .*3 to 10,000 samples"),
        (".fll", "is dark", "is drak", "line 16: .*'drak'; did you mean 'dark'"),
        (".fll", "range: 0 1", "enabled: false", "line 3: a disabled variable"),
        (".fis", "'mamdani'", "'tsukamoto'", "line 4: the type of system 'tsukamoto'"),
        (".fis", "Version=2.0", "TypeReductionMethod='karnikmendel'", "line 5: a type-2 system"),
        (".fis", "'trimf',[25 40 55]", "'mymf',[1]", "line 20: the term shape 'mymf'"),
        (".fis", "'centroid'", "'mine'", "line 13: matlab's defuzzifier 'mine'"),
        (".fis", "3 0, 4 (1) : 1\n", "", "line 8: NumRules is 6, but there are 5"),
        (".fis", "3 0, 4", "3 0, 5", "line 46: there is no term of 'speed' with the number 5"),
        (".fcl", "GBELL 2 3 1", "FUNCTION a * b", "line 6: a formula term .* not linear"),
        (".fcl", "GBELL 2 3 1", "FUNCTION SIN(a)", "line 6: a formula term"),
        (".fcl", "GAUSS 8 2", "GAUSS b 2", "line 4: a term that depends on a variable"),
        (".fcl", "AND : PROD", "AND : BDIF", "line 8: the AND operator 'BDIF'"),
        (".fcl", "END_FUNCTION_BLOCK", "END_FUNCTION_BLOCK\n" + FCL, "line 14: a second FUNCTION"),
        (".fcl", "END_FUNCTION_BLOCK", "", "not valid FCL at the end of the file"),
        (".fcl", "b IS dry THEN", "b IS dry", "line 11: not valid FCL|line 11: expected AND"),
    ],
)
def test_what_cannot_be_followed_is_refused_by_name_and_line(suffix, old, new, error):
    assert old in TEXTS[suffix]
    with pytest.raises(FuzzcError, match=error):
        parse_system(TEXTS[suffix].replace(old, new), suffix)


@pytest.mark.parametrize(
    ("suffix", "old", "new"),
    [
        (".fll", "light is very bright", "(" * 5000 + "light is bright" + ")" * 5000),
        (".fll", "very", "very " * 5000),
        (".fcl", "b IS dry THEN", "NOT " * 5000 + "b IS dry THEN"),
        (".fcl", "b IS dry THEN", "b IS dry AND b IS wet OR " * 500 + "b IS dry THEN"),
        (".fcl", "GBELL 2 3 1", "FUNCTION " + "-" * 5000 + "a"),
        (".fcl", "END_FUNCTION_BLOCK", "(* /* " * 50_000),
        (".fis", "[25 40 55]", "[" + "1 " * 5000),
        (".fis", "'warm'", "'" * 50_001),
    ],
    ids=range(8),
)
def test_deep_or_long_input_is_refused_quickly(suffix, old, new):
    start = time.process_time()
    with pytest.raises(FuzzcError, match=r"line \d+"):
        parse_system(TEXTS[suffix].replace(old, new), suffix)
    assert time.process_time() - start < 5


def test_an_oversized_file_is_refused_unread(tmp_path):
    (tmp_path / "big.fll").write_text(FLL + "#" * 2**20)
    with pytest.raises(FuzzcError, match="limit of 1 MiB"):
        fuzzc.import_system(tmp_path / "big.fll")


def test_a_fis_list_may_hold_multiples_of_pi():
    model = parse_system(FIS.replace("[-1 0 1]", "[-pi/4, 1/8 2*pi]"), ".fis")
    assert model.features[1].terms[1].curve.parameters == pytest.approx(
        [-np.pi / 4, 1 / 8, 2 * np.pi]
    )


def test_terms_that_share_a_name_are_kept_apart():
    model = parse_system(FIS.replace("'warm'", "'cool'"), ".fis")
    assert [term.name for term in model.features[0].terms] == ["cool", "cool (2)", "hot"]
    np.testing.assert_array_equal(numbers(model), numbers(parse_system(FIS, ".fis")))


def test_a_model_file_names_the_place_of_a_fault():
    document = json.loads(file.dumps(parse_system(FIS, ".fis")))
    document["outputs"][0]["terms"]["slow"] = {"gaussian": [30, 0]}
    with pytest.raises(FuzzcError, match=r"outputs\[0\].terms\['slow'\]: a width must not be 0"):
        file.loads(json.dumps(document))
