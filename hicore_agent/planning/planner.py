"""The planner asks a language model for goals."""

import re

from hicore_agent.llm.cache import ReplyCache
from hicore_agent.llm.chat import LanguageModel, Message, Reply, Request
from hicore_agent.llm.thinking import answer_in
from hicore_agent.planning import prompt
from hicore_agent.planning.goals import KEEP, BadReply, parse_goals
from hicore_agent.planning.plan import Exchange, Plan, Question

MAX_REPAIRS = 2
RETRY_TEMPERATURE = 0.7
_SHOWN_OF_CUT_OFF = 500  # characters
_KEEPING = re.compile(r"\bI(?: will|'ll)? keep (?:my|the) (?:last|previous) plan\b\.?", re.IGNORECASE)


class ModelPlanner:
    def __init__(self, model: LanguageModel, cache: ReplyCache | None = None) -> None:
        self._model, self._cache = model, cache

    def plan(self, question: Question) -> Plan:
        if not any(map(prompt.goal_of, question.report.splitlines())):
            return Plan(())  # with no key or door, there is no goal to ask for
        failure = question.failure
        messages = prompt.conversation(question.report, question.experiences, failure)
        grammar = prompt.grammar(question.report, failure)
        exchanges: list[Exchange] = []
        for repairs in range(MAX_REPAIRS + 1):
            request = Request(messages, grammar)
            # Once a second greedy answer has failed, a third would most likely be the same.
            if repairs >= 2 or (failure and failure.repeated):
                request = Request(messages, grammar, RETRY_TEMPERATURE, (question.seed + repairs) % 2**31)
            reply = (self._cache and self._cache.get(request)) or self._model.reply(request)
            try:
                reasoning = _reasoning_in(reply, failure)
                goals = parse_goals(reasoning)
            except BadReply as problem:
                exchanges.append(Exchange(messages, reply, str(problem)))
                messages += (_as_history(reply), prompt.repair_request(str(problem)))
                continue
            if self._cache:
                self._cache.put(request, reply)
            return Plan(goals, reasoning, [*exchanges, Exchange(messages, reply)])
        return Plan((), exchanges=exchanges)


def _as_history(reply: Reply) -> Message:
    """A bad reply without its thinking or its endless end, either of which could fill the context."""
    answer = answer_in(reply.text).strip()
    return Message("assistant", (answer[:_SHOWN_OF_CUT_OFF] if reply.cut_off else answer) or "...")


def _reasoning_in(reply: Reply, failure: prompt.Failure | None) -> str:
    """The whole plan in the model's words, with the last one where the reply says to keep it."""
    if reply.cut_off:
        raise BadReply("The reply was cut off: it must be shorter.")
    answer = answer_in(reply.text)  # a model drafts plans while it thinks
    answer = _KEEPING.sub(lambda _: f"\n{failure.reasoning}\n{KEEP}\n" if failure else "", answer, count=1)
    lines = list(filter(None, answer.splitlines()))
    if any(line.startswith(prompt.REFLECTION) and re.search(r"(?i)goal:.*;", line) for line in lines):
        raise BadReply("The reflection holds a goal, so it isn't clear whether the plan does.")
    return "\n".join(line for line in lines if not line.startswith(prompt.REFLECTION))
