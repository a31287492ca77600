from pathlib import Path

import pytest

import credal

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def in_checkout(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(ROOT)


@pytest.fixture
def lamp() -> credal.Program:
    """Pressing lights the lamp half of the time, and it stays lit. Under discount 1/2, V(on) = 1 / (1 - 1/2) = 2,
    and V(off) = -0.1 + (V(on) + V(off)) / 4, which is 8/15."""
    return credal.Program("""
        state_fluent(on). action(press). action(wait).
        0.5::on(1) :- press.
        on(1) :- on(0).
        utility(on(0), 1). utility(press, -0.1).
    """)


@pytest.fixture
def endless() -> credal.Program:
    """Thirteen pigeons in twelve holes, which clingo cannot refute in any time that matters."""
    text = "1 { in(P, 1..12) } 1 :- P = 1..13. :- in(P, H), in(Q, H), P < Q. 0.5::a. #query(a)."
    return credal.Program(text, syntax="clingo", engine="enumerate")
