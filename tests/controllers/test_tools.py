"""The reference gives the design tools' numbers."""

import re

import numpy as np
import pytest

import fuzzc
from fuzzc.model import file
from fuzzc.systems import parse_system
from tests.controllers.support import (
    SAMPLED,
    WEIGHTED,
    fll,
    fuzzylite,
    fuzzylite_table,
    random_fll,
    random_rows,
)
from tests.randomised import seeds
from tests.support import needs_tools

# The tipping problem of MATLAB's manual, from the terms and rules that it lists.
TIPPER = """[System]
Name='tip'
Type='mamdani'
AndMethod='min'
OrMethod='max'
ImpMethod='min'
AggMethod='max'
DefuzzMethod='centroid'
[Input1]
Name='service'
Range=[0 10]
MF1='poor':'gaussmf',[1.5 0]
MF2='good':'gaussmf',[1.5 5]
MF3='excellent':'gaussmf',[1.5 10]
[Input2]
Name='food'
Range=[0 10]
MF1='rancid':'trapmf',[0 0 1 3]
MF2='delicious':'trapmf',[7 9 10 10]
[Output1]
Name='tip'
Range=[0 30]
MF1='cheap':'trimf',[0 5 10]
MF2='average':'trimf',[10 15 20]
MF3='generous':'trimf',[20 25 30]
[Rules]
1 1, 1 (1) : 2
2 0, 2 (1) : 1
3 2, 3 (1) : 2
"""
# Its output terms run into both ends of a range that holds 0, and a gap fires no rule.
VALVE = """[System]
Name='valve'
Type='mamdani'
Version=2.0
NumInputs=1
NumOutputs=1
NumRules=2
AndMethod='min'
OrMethod='max'
ImpMethod='min'
AggMethod='max'
DefuzzMethod='{method}'
[Input1]
Name='error'
Range=[0 10]
NumMFs=2
MF1='low':'trimf',[-4 0 4]
MF2='high':'trimf',[2 6 8]
[Output1]
Name='valve'
Range=[-6 4]
NumMFs=2
MF1='shut':'trapmf',[-8 -7 -3 -1]
MF2='open':'trapmf',[-2 2 5 6]
[Rules]
1, 1 (1) : 1
{second}, 2 (1) : 1
"""
HEATER = """FUNCTION_BLOCK heater
VAR_INPUT a : REAL; b : REAL; END_VAR
VAR_OUTPUT power : REAL; END_VAR
FUZZIFY a TERM cold := (0, 1) (6, 0); TERM hot := GAUSS 8 2; END_FUZZIFY
FUZZIFY b TERM dry := TRIAN 0 3 9; TERM wet := SIGM 2 6; END_FUZZIFY
DEFUZZIFY power {terms} METHOD : {method}; DEFAULT := 0; END_DEFUZZIFY
RULEBLOCK main
  AND : PROD; {accumulation}
  RULE 1 : IF a IS cold OR b IS wet AND a IS NOT hot THEN power IS high WITH 0.8;
  RULE 2 : IF NOT (a IS cold AND b IS dry) THEN power IS low;
  RULE 3 : IF b IS dry THEN power IS low;
END_RULEBLOCK
END_FUNCTION_BLOCK
"""
SETS = "TERM low := GBELL 2 3 1; TERM high := (3, 0) (7, 1) (9, 0.4);"
FUNCTIONS = "TERM low := FUNCTION (a * 0.5) - 2 * b + 1; TERM high := 9;"


def outputs(model, *rows):
    return fuzzc.predict(model, np.array(rows, float).reshape(len(rows), -1))[:, 0].tolist()


def valve(method, tool, second="2"):
    return parse_system(VALVE.format(method=method, second=second), ".fis", tool=tool)


@needs_tools("fuzzylite")
@pytest.mark.parametrize("suffix", [".fll", ".fcl", ".fis"])
@pytest.mark.parametrize("method", SAMPLED + WEIGHTED)
@pytest.mark.randomised
def test_random_systems_agree_with_fuzzylite(tmp_path, method, suffix):
    for seed in seeds(6):
        path = tmp_path / "system.fll"
        text = random_fll(100 * len(method) + seed, method, flat=suffix == ".fis")
        # A rule that fires and leaves nothing is where fuzzc departs from fuzzylite.
        path.write_text(re.sub(r"(out\d is) not", r"\1", text))
        if suffix != ".fll":
            path = fuzzylite(path, path.with_suffix(suffix))
        model = fuzzc.import_system(path)
        assert file.loads(file.dumps(model)) == model
        x = random_rows(model, 150)
        theirs = np.loadtxt(fuzzylite_table(path, x), skiprows=1)[:, x.shape[1] :]
        np.testing.assert_allclose(fuzzc.predict(model, x), theirs, rtol=1e-4, atol=2e-3)


def test_the_outputs_that_matlabs_manual_prints_for_evalfis():
    model = parse_system(TIPPER, ".fis")
    found = outputs(model, (2, 1), (4, 5), (7, 8), (4, 9))
    assert np.round(found, 4).tolist() == [7.0169, 14.4585, 20.3414, 19.6810]


@pytest.mark.parametrize(("method", "printed"), [("mom", -5), ("som", -2), ("lom", -8)])
def test_the_maxima_that_matlabs_manual_prints_for_defuzz(method, printed):
    head = VALVE.format(method=method, second="").partition("[Output1]")[0]
    head = head.replace("ImpMethod='min'", "ImpMethod='prod'").replace("NumRules=2", "")
    text = f"""{head}[Output1]
        Range=[-10 10]
        MF1='a':'trapmf',[-10 -8 -2 2]
        MF2='b':'trapmf',[-5 -3 2 4]
        MF3='c':'trapmf',[2 3 8 9]
        [Rules]
        1, 1 (0.9) : 1
        1, 2 (0.5) : 1
        1, 3 (0.1) : 1"""
    assert outputs(parse_system(text, ".fis", samples=201), 0) == pytest.approx([printed])


def test_matlab_takes_the_middle_when_no_rule_fires_and_maxima_by_their_size():
    assert outputs(valve("centroid", "matlab"), 9, -20) == [-1, -1]
    assert outputs(valve("som", "matlab"), 0) == pytest.approx([-3])
    assert outputs(valve("lom", "matlab"), 0) == pytest.approx([-6])
    # Samples -6 to -3 are 31 ones, and 19 more add 9.5: the 21st takes the sum past half.
    assert outputs(valve("bisector", "matlab"), 0) == pytest.approx([-4])


def test_in_matlab_a_sugeno_rule_that_leaves_an_output_alone_votes_for_0():
    text = TIPPER.replace("mamdani", "sugeno").replace("centroid", "wtaver")
    for triangle, value in (("0 5 10", 5), ("10 15 20", 15), ("20 25 30", 25)):
        text = text.replace(f"'trimf',[{triangle}]", f"'constant',[{value}]")
    with pytest.warns(fuzzc.FuzzcWarning, match="line 28: as in MATLAB"):
        model = parse_system(text.replace("2 0, 2", "2 0, 0"), ".fis")
    assert outputs(model, (2.5, 5)) == pytest.approx([2.5], abs=1e-3)


# From evalfis in Octave 7.3 with fuzzy-logic-toolkit 0.4.6, on the errors 1, 3, 3.5 and 9.
@pytest.mark.parametrize(
    ("method", "second", "expected"),
    [
        ("centroid", "2", [-3.8533333, -0.9977823, 0.246, np.nan]),
        ("centroid", "-2.3", [-0.6795567, 0.6024948, 1.119898, 1.83375]),
        ("mom", "2", [-4.25, -0.9896907, 1.75, -1.0]),
        ("som", "2.05", [-6.0, 0.0, 0.5, -6.0]),
        ("lom", "2", [-2.5, 4.0, 4.0, 4.0]),
    ],
)
def test_octaves_outputs(method, second, expected):
    found = outputs(valve(method, "octave", second), 1, 3, 3.5, 9)
    assert found == pytest.approx(expected, abs=1e-6, nan_ok=True)


# From jFuzzyLogic's interpreter, on the rows (1, 2), (4, 7) and (7.5, 5).
@pytest.mark.filterwarnings("ignore:.*as in jFuzzyLogic")
@pytest.mark.parametrize(
    ("terms", "method", "accumulation", "expected"),
    [
        (SETS, "COG", "", [2.93195, 2.8458949, 1.0134856]),
        (SETS, "COG", "ACCU : MAX;", [3.6555159, 3.3354136, 1.0100701]),
        (SETS, "COA", "ACCU : PROBOR;", [2.7836007, 2.5257776, 1.0074866]),
        (SETS, "MM", "ACCU : NSUM;", [1.0003248, 1.0003248, 1.0003248]),
        (SETS, "LM", "ACCU : MAX;", [-0.7686275, -0.41054, 0.9931631]),
        (SETS, "RM", "ACT : PROD; ACCU : BSUM;", [2.3825426, 2.5544246, 2.8552182]),
        (FUNCTIONS, "COGF", "ACCU : MAX;", [3.2438969, -2.6525948, -5.2083129]),
        (FUNCTIONS, "COGS", "", [1.8067799, -4.149364, -5.2249585]),
    ],
)
def test_jfuzzylogics_outputs(terms, method, accumulation, expected):
    text = HEATER.format(terms=terms, method=method, accumulation=accumulation)
    found = outputs(parse_system(text, ".fcl"), (1, 2), (4, 7), (7.5, 5))
    assert found == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("change", "tool"),
    [
        (("", ""), "matlab"),
        (("[System]", "% $Revision$\n[System]"), "matlab"),
        (("[System]", "## Copyright\n[System]"), "octave"),
        (("Version=2.0", "Version=1.0"), "octave"),
        (("2, 2", "2.2, 2"), "octave"),
        (("'max'", "'algebraic_sum'"), "octave"),
        (("Version=2.0", "Version=6.0"), "fuzzylite"),
    ],
)
def test_a_fis_file_shows_which_tool_wrote_it(change, tool):
    text = VALVE.format(method="centroid", second="2").replace(*change)
    assert parse_system(text, ".fis").control.tool == tool


def test_samples_replaces_the_tools_count():
    fine = parse_system(TIPPER, ".fis", samples=3001)
    assert fine.control.outputs[0].samples == 3001
    assert 0 < abs(outputs(fine, (2, 1))[0] - 7.0169) < 0.05


def test_a_locked_output_keeps_its_last_value_and_a_missing_reading_fires_nothing():
    model = fll("""InputVariable: x
        term: on Rectangle 0 1
        OutputVariable: y
        defuzzifier: WeightedAverage
        default: 7
        lock-previous: true
        term: twice Linear 2 0
        RuleBlock:
        rule: if x is on then y is twice""")
    assert outputs(model, 5, 0.25, 5, np.nan, 1) == [7, 0.5, 0.5, 0.5, 2]


def test_matlab_passes_over_a_curves_surplus_parameter():
    text = TIPPER.replace("[1.5 5]", "[1.5 5 100]")
    with pytest.warns(fuzzc.FuzzcWarning, match="only the first 2 parameters count"):
        assert parse_system(text, ".fis") == parse_system(TIPPER, ".fis")
    with pytest.raises(fuzzc.FuzzcError, match="expected 2 parameters, not 3"):
        parse_system(text, ".fis", tool="octave")


def test_rules_that_mix_or_and_and_get_one_warning():
    text = HEATER.format(terms=SETS, method="COG", accumulation="ACCU : MAX;")
    text = text.replace("IF b IS dry THEN", "IF a IS hot OR b IS dry AND b IS wet THEN")
    with pytest.warns(fuzzc.FuzzcWarning) as seen:
        parse_system(text, ".fcl")
    assert [str(each.message).partition(":")[0] for each in seen] == ["line 9 and 1 more"]
