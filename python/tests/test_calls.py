"""What every call shares: errors, warnings, signals, threads and pickling."""

import doctest
import multiprocessing
import pickle
import signal
import threading
from pathlib import Path
from typing import Any

import pytest

import credal


def test_an_error_carries_its_diagnostic() -> None:
    with pytest.raises(credal.ProgramError) as caught:
        credal.Program("0.3::rain.\nwet :- rian.\nquery(wet).").query()
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.file, error.line) == ("<text>", 2)
    assert "rian" in error.message and "wet :- rian." in str(error)


@pytest.mark.parametrize("options", [{"sampels": 1}, {"samples": "many"}, {"engine": "fast"}, {"timeout": -1}])
def test_a_bad_option_is_named(options: dict[str, Any]) -> None:
    with pytest.raises(credal.UsageError, match=next(iter(options))):
        credal.Program("a.").query("a", **options)


def test_a_failure_keeps_what_was_found() -> None:
    with pytest.raises(credal.ProgramError) as caught:
        credal.load("programs/party.pl").check()
    assert caught.value.result and caught.value.result.to_dict()["inconsistent"] == pytest.approx([0.06, 0.06])


def test_an_inconsistency_carries_its_witness() -> None:
    with pytest.raises(credal.ProgramError) as caught:
        credal.Program("0.2::a. 0.5::b. 0.5::c. :- a, not b.", syntax="clingo").query("c")
    witness = pickle.loads(pickle.dumps(caught.value)).witness
    assert (witness["drawn"], witness["not_drawn"], witness["mass"]) == (["a"], ["b"], pytest.approx([0.1, 0.1]))
    with pytest.raises(credal.ProgramError) as caught:
        credal.Program("1.5::a.").query("a")
    assert caught.value.witness is None


def test_a_warning_points_at_the_caller() -> None:
    with pytest.warns(credal.CredalWarning, match="nothing to answer") as caught:
        credal.Program("a.").query()
    assert caught[0].filename == __file__


def test_a_limit_is_an_exception(endless: credal.Program) -> None:
    with pytest.raises(credal.LimitError, match="time limit"):
        endless.query(timeout=0.1)


def test_ctrl_c_from_another_thread_stops_a_run(endless: credal.Program) -> None:
    """The timer can run only if the call has released the GIL."""
    # A shell's background job starts with the signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.1, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        endless.query(timeout=60)


def test_programs_and_results_pickle(lamp: credal.Program, tmp_path: Path) -> None:
    file = tmp_path / "coin.lp"
    file.write_text("#const n = 1. 0.5::a(1..n). :- a(1), a(2). #query(a(1)).")
    program = credal.load(file, constants={"n": 2}, inconsistent="normalize")
    file.unlink()
    program, compiled, solution = pickle.loads(pickle.dumps((program, program.compile(), lamp.solve())))
    assert program.query()["a(1)"] == compiled.ask()["a(1)"] == pytest.approx((1 / 3, 1 / 3))
    fresh = lamp.solve()
    assert (solution.policy, list(solution.values), repr(solution)) == (fresh.policy, list(fresh.values), repr(fresh))


def solve(program: credal.Program, discount: float) -> credal.Solution:
    return program.solve(discount=discount, state="on")


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods()[:2])
def test_a_sweep_runs_in_other_processes(lamp: credal.Program, method: str) -> None:
    solve(lamp, 0.5)
    with multiprocessing.get_context(method).Pool(2) as pool:
        solutions = pool.starmap_async(solve, [(lamp, 0.5), (lamp, 0.75)]).get(60)
    assert [solution.value for solution in solutions] == pytest.approx([2, 4], abs=1e-5)


def test_the_examples_in_the_docs_hold() -> None:
    assert doctest.testmod(credal).failed == 0
    results = doctest.testfile("docs/python.md", module_relative=False, optionflags=doctest.NORMALIZE_WHITESPACE)
    assert results.attempted > 0 and results.failed == 0
