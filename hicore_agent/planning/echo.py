"""The rule behind the `echo` control: it fills the local model's grammar by matching words."""

import re

from hicore_agent.llm.chat import Reply, Request
from hicore_agent.planning.prompt import STUCK_AT

_LEAD_IN = re.compile(r"I need (?:to enter )?the ([\w ]+)\.")
_DIAGNOSIS = re.compile(rf"{STUCK_AT} [\w()]+")


class Echo:
    """In place of a local model: the line that repeats the last-named room or key.

    On a replan, it opens with the goal that the feedback names.
    """

    def reply(self, request: Request) -> Reply:
        told = "\n".join(message.content for message in request.messages if message.role == "user")
        diagnoses, openings = _DIAGNOSIS.findall(told), request.grammar.openings
        written = [next((line for line in openings if _DIAGNOSIS.findall(line) == diagnoses[-1:]), openings[0])]
        while choices := request.grammar.choices(written):
            # The closing line is the last choice, and it wins where nothing is repeated.
            written.append(max(reversed(choices), key=lambda line: _last_mention(line, "\n".join(written))))
        return Reply("\n".join(written))


def _last_mention(line: str, text: str) -> int:
    """Where the text last names the room or key that the line asks for, or -1."""
    wanted = _LEAD_IN.match(line)
    mentions = re.finditer(rf"\b{wanted[1]}\b", text) if wanted else ()
    return max((mention.start() for mention in mentions), default=-1)
