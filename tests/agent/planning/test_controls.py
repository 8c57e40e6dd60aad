import json
from dataclasses import replace

import pytest

from hicore_agent.memory.journal import Entry, totals
from hicore_agent.planning.controls import CONTROLS
from hicore_agent.planning.feedback import Feedback
from hicore_agent.planning.plan import Question
from hicore_agent.settings import DEFAULT_MODEL, HiCoreSettings
from hicore_agent.trials import Draw, draw_task, try_planner
from hicore_bench import HiCoreError, describe
from hicore_bench.tasks.file import TaskSequence, as_toml
from hicore_bench.tasks.spec import TaskSpec
from tests.route_tasks import EITHER_END, MORE_DOORS, ORDER, TIE
from tests.support import ROOT, plan_of

ECHO = CONTROLS["echo"]


def test_echo_gives_every_first_plan_of_the_default_model_in_the_entries():
    compared = 0
    for path in (ROOT / "leaderboard/entries").glob("*/results.json"):
        results = json.loads(path.read_bytes())
        for run in results["runs"]:
            if run["stats"].get("llm") == f"local:{DEFAULT_MODEL}":
                for task, plans in zip(results["tasks"], run["stats"]["plans"], strict=True):
                    goals = ECHO.plan(Question(describe(task, run["seed"]))).goals
                    assert [goal.call for goal in goals] == plans[0], (path.parent.name, run["seed"], task)
                    compared += 1
    assert compared >= 350


def test_echo_mends_a_fork_after_feedback_and_counts_as_no_model(services, tmp_path):
    verdict = try_planner(ECHO, draw_task(2, False), services.library(), HiCoreSettings(llm="echo"))
    assert (verdict.forked, verdict.solved_at_once, verdict.solved) == (True, False, True)
    assert {count for name, count in totals([verdict.entry]).items() if name.startswith("llm_")} == {0}
    assert not (tmp_path / "cache").exists()


@pytest.mark.parametrize(("llm", "plans"), [("echo", 3), ("oracle", 1), ("all-goals", 1)])
def test_only_echo_replans_and_no_more_often_than_a_model(services, llm, plans):
    hopeless = Draw(0, replace(TIE, max_steps=1, keys={"red": "A", "green": "B"}), False)
    verdict = try_planner(CONTROLS[llm], hopeless, services.library(), HiCoreSettings(llm=llm))
    assert len(verdict.entry.attempts) == plans


def test_echo_has_no_goals_where_the_target_is_in_the_first_room():
    task = TaskSpec("Open", "######\n#AAAA#\n######", {"red": "A"}, 20)
    plan = ECHO.plan(Question(describe(task)))
    assert not plan.goals and not plan.failed


@pytest.mark.parametrize("task", [TIE, ORDER], ids=lambda task: task.name)
def test_the_oracles_plan_fits_the_limit(services, task):
    verdict = try_planner(CONTROLS["oracle"], Draw(0, task, False), services.library(), HiCoreSettings(llm="oracle"))
    assert verdict.entry.attempts[0].feedback.rates["target"] == 1
    assert verdict.exact


@pytest.mark.parametrize("llm", ["local:any", "openai:any", "echo", "all-goals"])
def test_only_the_oracle_is_told_the_route(services, llm):
    class Listener:
        def plan(self, question):
            assert question.route is None
            return ECHO.plan(question)

    entry = Entry(TIE.id, llm, describe(TIE), {})
    for _ in range(2):
        entry.ask(Listener(), services.library(), 0, lambda: ("blue",)).feedback = Feedback(9, {"target": 0}, 0)


@pytest.mark.usefixtures("warm_services")
def test_a_run_of_the_oracle_plans_the_route_that_fits_or_does_not_start(run, tmp_path):
    (tmp_path / "two.toml").write_text(as_toml(TaskSequence("two", (MORE_DOORS,))))
    (plans,) = run("hicore", llm="oracle", sequence="two.toml")["runs"][0]["stats"]["plans"]
    assert plans == [[goal.call for goal in plan_of("+green green +blue blue +purple purple")]]
    (tmp_path / "two.toml").write_text(as_toml(TaskSequence("two", (MORE_DOORS, EITHER_END))))
    with pytest.raises(HiCoreError, match="no single route"):
        run("hicore", llm="oracle", sequence="two.toml", out="refused")
    assert not (tmp_path / "refused").exists()
