from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as some

from hicore_agent.planning.goals import KEEP, VERIFIERS, BadReply, Goal, parse_goals
from hicore_bench.tasks.spec import COLOURS

PLAN = (Goal("Get the key", "has_key", "grey", 0.2), Goal("Open it", "door_open", "grey", 1.0))


@pytest.mark.parametrize(
    "reply",
    [
        "Goal: Get the key; has_key(grey); 0.2\nGoal: Open it; door_open(grey); 1",
        "Sure! The goal: reach it.\r\n```text\r\nGoal: Get the key; has_key(grey); .2\r\n"
        "Goal: Open it; door_open(grey); 1.0\r\n```\r\nGood luck!",
        '1. **Goal 1:** Get the key; `has_key("gray")`; 0.2.\n2. **Goal 2:** Open it; `door\\_open(Grey)`; reward: 1',
        "Subgoal: Get the key; has_key(grey); 0.2\nGoal:\n  Open it; door_open(grey); 1\n"
        "Final plan:\nGoal: Key; has_key(grey); 0.2\nGoal: Reach the target (in the hall).",
        "Prior goal: Open it; door_open(grey); 1\n**Prior goal:** Get the key; has_key(grey); 0.2",
        "Prior-goal: Open it; door_open(grey); 1\nPrior_goal: Get the key; has_key(grey); .2\n"
        "In order:\nPrior goal: Key; has_key(grey); .2\nPrior goal: Door; door_open(grey); 1",
        "Goal: Get the key; has_key(grey); 0.2 Goal: Open it; door_open(grey); 1",
    ],
)
def test_prose_fences_and_markdown_give_the_same_plan(reply):
    assert parse_goals(reply) == PLAN


@pytest.mark.parametrize(
    ("reply", "problem"),
    [
        ("", "no goal"),
        ("Just walk to the target.", "no goal"),
        ("Goal: Fly; teleport(red); 0.2", "not a verifier"),
        ("Goal: Run; __import__('os').system('true'); 0.2", "not a verifier"),
        ("Goal: Get it; has_key(black); 0.2", "not a colour"),
        ("Goal: Get it; has_key(red)", "not in the form"),
        ("Goal: A; has_key(red); 0.2\nGoal: B; has_key(red); 0.5", "in two goals"),
        ("Goal: A; has_key(red); 0.2\nGoal: B, door_open red, 0.2", "not in the form"),
        (f"Goal: {'a' * 300}; has_key(red); 0.2", "longer than"),
        *((f"Goal: Get it; has_key(red); {reward}", "reward") for reward in ("1e9", "-1", "0", "nan", "1,000", "1/5")),
    ],
)
def test_an_unusable_reply_is_refused_whole_with_the_reason(reply, problem):
    with pytest.raises(BadReply, match=problem):
        parse_goals(reply)


@given(some.lists(some.tuples(some.sampled_from(list(VERIFIERS)), some.sampled_from(COLOURS)), min_size=1, unique=True))
def test_written_goals_read_back_in_their_order(pairs):
    goals = tuple(Goal.plain(*pair) for pair in pairs)
    assert parse_goals("\n".join(f"Goal: {goal}" for goal in goals)) == goals
    assert parse_goals("\n".join(f"Prior goal: {goal}" for goal in reversed(goals))) == goals


@given(some.tuples(*[some.text(max_size=4)] * 3), some.floats())
def test_noise_gives_valid_goals_or_a_bad_reply(noise, reward):
    with suppress(BadReply):
        for goal in parse_goals("{}Goal: a{}; has_key(red); {}{}".format(*noise[:2], reward, noise[2])):
            assert goal.call == "has_key(red)"
            assert 0 < goal.reward <= 1


PIECES = ["Goal:", "Prior goal:", "\n", ";", " ", "has_key(red)", "door_open(blue)", "x", "0.2", "1e9", "```", KEEP]


@given(some.lists(some.sampled_from([*PIECES, "Goal: a; has_key(red); 0.2\n", "Prior goal: b; door_open(red); 1\n"])))
def test_any_jumble_of_a_replys_parts_gives_distinct_valid_goals_or_a_bad_reply(pieces):
    with suppress(BadReply):
        goals = parse_goals("".join(pieces))
        assert 0 < len(goals) == len({goal.call for goal in goals})
        assert all(goal.call in "".join(pieces) and 0 < goal.reward <= 1 for goal in goals)
