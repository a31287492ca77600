import itertools
import random
from fractions import Fraction
from typing import Literal

import numpy as np
import pandas as pd
import pytest

import credal

ALARM = """
    {burglary}::burglary. 0.2::quake.
    {heard}::alarm :- burglary.
    0.5::alarm :- quake.
    {storm}::sky(storm); 0.5::sky(clear).
    calls ; sleeps :- alarm.
    calls :- sky(storm), quake.
    query(burglary). query(calls).
"""
LABELS = {"burglary": 0.1, "heard": 0.9, "storm": 0.25}
NAMES = {"burglary": "burglary", "heard": "alarm#1", "storm": "sky(storm)"}


def test_answers_come_as_pairs_arrays_and_records() -> None:
    answers = credal.load("programs/commute.pl").query()
    assert answers["cycle"] == pytest.approx((0, 0.7))
    assert np.allclose(answers.lower, [0, 0.7]) and np.allclose(answers.upper, [0.7, 0.7])
    assert list(pd.DataFrame(answers.queries)["query"]) == ["cycle", "outdoors"]
    assert answers.samples is None


def test_answers_are_a_mapping() -> None:
    program = credal.Program("0.5::a. 0.25::b. #query(a | b). #query(a | a). #query(b | a).", syntax="clingo")
    answers = program.query()
    assert dict(answers) == {"a | b": (0.5, 0.5), "a | a": (1, 1), "b | a": (0.25, 0.25)}
    assert ["b" in answers, "a|b" in answers, "a" in answers] == [True, True, False]


def test_names_that_differ_in_a_space_keep_their_own_answers() -> None:
    answers = credal.Program("0.25::a. 0.5::nota.").query("not a", "nota")
    assert (answers["not a"], answers["nota"]) == ((0.75, 0.75), (0.5, 0.5))


def test_an_exact_answer_rounds_no_label() -> None:
    compiled = credal.Program("0.5::a. query(a).").compile()
    assert compiled.ask(probabilities={"a": Fraction(1, 8)}, exact=True).queries[0]["lower_exact"] == "1/8"
    with pytest.raises(credal.UsageError, match="1/3"):
        compiled.ask(probabilities={"a": (0, Fraction(1, 3))}, exact=True)


def test_keywords_are_the_flags() -> None:
    answers = credal.load("programs/commute.pl").query("rain", given="late", exact=True, engine="enumerate")
    assert Fraction(answers.queries[0]["lower_exact"]) == Fraction(3, 17)
    assert answers["rain | late"] == answers["rain"]


def test_clingo_style_takes_constants() -> None:
    program = credal.Program("#const n = 1. 0.5::a(1..n). b :- a(_).", syntax="clingo", constants={"n": 3})
    assert program.query("b")["b"] == (0.875, 0.875)


def test_notebook_output_keeps_names_as_text() -> None:
    page = credal.Program("0.5::'<b>'. query('<b>').").query()._repr_html_()
    assert "&lt;b&gt;" in page and "<b>" not in page


@pytest.mark.parametrize("engine", ["auto", "enumerate"])
def test_asking_again_agrees_with_an_edited_program(engine: Literal["auto", "enumerate"]) -> None:
    compiled = credal.Program(ALARM.format(**LABELS), engine=engine).compile(observable=["alarm", "sky(_)"])
    draw = random.Random(1)
    for seen in itertools.product([None, False, True], repeat=2):
        for _ in range(8):
            choices: list[float | tuple[float, float]] = [0, 0.125, 0.3, 0.5, (0.1, 0.4)]
            labels = {name: draw.choice(choices) for name in draw.sample(sorted(LABELS), 2)}
            evidence = {atom: it for atom, it in zip(["alarm", "sky(clear)"], seen, strict=True) if it is not None}
            written = {name: list(it) if isinstance(it, tuple) else it for name, it in labels.items()}
            text = ALARM.format(**LABELS | written)
            text += "".join(f"evidence({atom}, {str(value).lower()})." for atom, value in evidence.items())
            probabilities = {NAMES[name]: label for name, label in labels.items()}
            asked = compiled.ask(probabilities=probabilities, evidence=evidence, exact=True)
            assert asked == credal.Program(text).query(exact=True)


def test_new_evidence_replaces_the_programs_own() -> None:
    compiled = credal.Program("0.5::a. 0.5::b. c :- a. c :- b. evidence(c). query(a).").compile()
    assert compiled.ask(evidence={"c": False})["a"] == (0, 0)
    assert compiled.ask()["a"] == pytest.approx((2 / 3, 2 / 3))


def test_changes_that_make_no_sense_are_refused() -> None:
    compiled = credal.Program(ALARM.format(**LABELS)).compile(observable=["alarm"])
    assert [row["name"] for row in compiled.parameters if row["line"] in (3, 4)] == ["alarm#1", "alarm#2"]
    with pytest.raises(credal.UsageError, match="did you mean `alarm#1`"):
        compiled.ask(probabilities={"alarm": 0.5})
    with pytest.raises(credal.UsageError, match="observable"):
        compiled.ask(evidence={"quake": True})
    with pytest.raises(credal.ProgramError, match="sum to 1.1"):
        compiled.ask(probabilities={"sky(storm)": 0.6})
    with pytest.raises(credal.ProgramError, match="evidence is impossible"):
        compiled.ask(probabilities={"burglary": 0, "quake": 0}, evidence={"alarm": True})


def test_a_new_label_can_make_a_program_inconsistent() -> None:
    compiled = credal.Program("0.5::a; 0.5::c. 0.5::b. :- not a, not c, b. query(b).").compile()
    assert compiled.ask()["b"] == (0.5, 0.5)
    with pytest.raises(credal.ProgramError, match="probability 0.25 it has no stable model"):
        compiled.ask(probabilities={"a": 0})
    assert compiled.ask(probabilities={"a": 0}, inconsistent="normalize")["b"] == pytest.approx((1 / 3, 1 / 3))


@pytest.mark.parametrize("syntax", ["prolog", "clingo"])
def test_a_label_of_0_or_1_takes_a_new_value(syntax: credal.program.Syntax) -> None:
    compiled = credal.Program("0.0::a; 0.5::b. 1.0::c. d :- a, c.", syntax=syntax).compile("d")
    assert compiled.ask()["d"] == (0, 0)
    assert compiled.ask(probabilities={"a": 0.25, "c": 0.5})["d"] == pytest.approx((0.125, 0.125))
