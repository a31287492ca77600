import pickle
from pathlib import Path

import gymnasium
import numpy as np
import pandas as pd
import pytest
from gymnasium.utils.env_checker import check_env

import credal
from credal.gym import ProcessEnv

GATE = """
    state_fluent(open). action(enter). action(unlock).
    :- enter, not open(0).
    open(1) :- unlock.
    open(1) :- open(0).
    utility(enter, 1).
"""
BELL = "state_fluent(f). action(a). action(b). 0.5::f(1). observation(ring). ring :- f(1), a."


def test_a_policy_comes_as_arrays_and_records(lamp: credal.Program) -> None:
    solution = lamp.solve(discount=0.5, epsilon=1e-9)
    assert solution.value == pytest.approx(8 / 15)
    assert np.allclose(solution.values, [8 / 15, 2])
    assert [solution.action_names[number] for number in solution.actions] == [["press"], ["wait"]]
    assert solution.atoms == ["on"] and solution.holds.tolist() == [[False], [True]]
    assert list(pd.DataFrame(solution.policy)["state"]) == [[], ["on"]]


def test_a_saved_policy_is_evaluated_and_simulated(lamp: credal.Program, tmp_path: Path) -> None:
    policy = tmp_path / "policy.json"
    lamp.solve(discount=0.5, policy_out=policy)
    assert lamp.evaluate(policy=policy, discount=0.5, state=["on"]).lower == pytest.approx(2, abs=1e-5)
    assert lamp.simulate(policy=policy, discount=0.5, trials=4000).mean == pytest.approx(8 / 15, abs=0.05)


def test_a_solution_is_a_policy(lamp: credal.Program) -> None:
    """Under discount 1/10 pressing does not pay, so that policy earns nothing from the start."""
    solution, hasty = lamp.solve(discount=0.5, summary=True), lamp.solve(discount=0.1, all_states=True)
    assert lamp.evaluate(policy=solution).lower == pytest.approx(8 / 15, abs=1e-5)
    assert lamp.evaluate(policy=hasty, discount=0.5).upper == pytest.approx(0, abs=1e-5)
    assert lamp.simulate(policy=solution, trials=4000).mean == pytest.approx(8 / 15, abs=0.05)
    with pytest.raises(credal.UsageError, match="policy_out"):
        lamp.evaluate(policy=pickle.loads(pickle.dumps(solution)))
    with pytest.raises(credal.UsageError, match="result of `solve`"):
        lamp.evaluate(policy=lamp.check())


@pytest.mark.parametrize("path", ["programs/machine.pl", "programs/tiger.pl"])
def test_a_model_answers_as_its_program_does(path: str) -> None:
    program = credal.load(path)
    model = pickle.loads(pickle.dumps(program.model()))
    for discount in (0.5, 0.8):
        solution = model.solve(discount=discount)
        assert solution == program.solve(discount=discount)
        assert model.evaluate(policy=solution) == program.evaluate(policy=solution)
        assert model.simulate(policy=solution, trials=50) == program.simulate(policy=solution, trials=50)


def test_a_model_takes_new_limits_but_no_new_semantics(lamp: credal.Program) -> None:
    model = lamp.model(timeout=60)
    assert model.solve(discount=0.5, timeout=30, threads=1).value == pytest.approx(8 / 15, abs=1e-5)
    with pytest.raises(credal.UsageError, match="timeout"):
        model.solve(timeout=-1)
    with pytest.raises(credal.UsageError, match="once a model is built"):
        model.solve(inconsistent="normalize")
    with pytest.raises(credal.UsageError, match="discount"):
        lamp.model(discount=0.5)


def test_a_verdict_is_as_true_as_its_formula(lamp: credal.Program) -> None:
    assert lamp.holds("box(wait, on)", state={"on"})
    assert not lamp.holds("box(wait, on)")


def test_steps_may_be_lists(lamp: credal.Program) -> None:
    assert lamp.predict(actions=["press", ["wait"]]) == lamp.predict(actions="press;wait")


def test_each_command_is_a_method(lamp: credal.Program) -> None:
    assert lamp.predict("on", actions="press;press").queries[0]["lower"] == pytest.approx(0.75)
    assert lamp.reach(from_="on", steps=1).count == "1"
    assert "{on}" in repr(lamp.transitions(state=[], action="press"))
    assert "digraph" in repr(lamp.export(to="dot"))
    assert lamp.check().consistent
    learnt = lamp.learn(ltl="F on", episodes=200)
    assert learnt.value == pytest.approx(1) and len(learnt.values) == len(learnt.policy) > 0
    assert credal.Program(BELL).belief(history="a:ring").belief == [{"state": ["f"], "probability": 1}]
    assert credal.automaton("G F a").atoms == ["a"]


@pytest.mark.parametrize("source", [GATE, BELL, "action(a). utility(a, 1).", "state_fluent(f). terminal_state."])
def test_any_process_is_an_environment(source: str) -> None:
    check_env(gymnasium.make("credal/Process-v0", program=credal.Program(source)).unwrapped)


def test_an_environment_draws_with_the_programs_probabilities(lamp: credal.Program) -> None:
    env = ProcessEnv(lamp)
    env.reset(seed=1)
    lit = 0
    for _ in range(1000):
        env.reset()
        seen, reward, ended, _, info = env.step(env.actions.index(["press"]))
        assert (reward, ended, info["state"]) == (-0.1, False, ["on"] * seen[0])
        lit += seen[0]
    assert 440 < lit < 560


def test_an_environment_starts_where_it_is_told(lamp: credal.Program) -> None:
    env = ProcessEnv(lamp, state=["on"])
    assert env.reset()[1]["state"] == ["on"]
    with pytest.raises(ValueError, match="no options"):
        env.reset(options={"state": ""})


def test_an_unavailable_action_is_replaced() -> None:
    env = ProcessEnv(credal.Program(GATE))
    env.reset()
    assert env.action_masks().tolist() == [False, True]
    steps = [env.step(0) for _ in range(2)]
    assert [(step[1], step[4]["action"]) for step in steps] == [(0, ["unlock"]), (1, ["enter"])]


def test_the_action_mask_suits_the_action_space() -> None:
    env = gymnasium.make("credal/Process-v0", program=credal.Program(GATE), render_mode=None)
    env.reset()
    mask = env.get_wrapper_attr("action_masks")()
    assert {env.action_space.sample(mask=mask) for _ in range(20)} == {1}
    with pytest.raises(ValueError, match="render_mode"):
        ProcessEnv(credal.Program(GATE), render_mode="human")
