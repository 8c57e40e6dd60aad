"""Values as people type them on a command line."""

import argparse
import json
import re
from contextlib import suppress
from typing import Any


def setting(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise argparse.ArgumentTypeError(f"{text!r} is not KEY=VALUE")
    # Python's spellings too: as text, "False" would be true.
    if value.lower() in ("true", "false") or value == "None":
        return name, {"true": True, "false": False}.get(value.lower())
    for read in (json.loads, int, float):
        with suppress(ValueError):
            return name, read(value)
    return name, value


def as_typed(value: Any) -> str:
    """What `setting` reads as this value. Text that could pass for something else keeps its quotes."""
    return value if isinstance(value, str) and setting(f"key={value}")[1] == value else json.dumps(value)


def count(text: str) -> int:
    """A whole number, also as 5e6 or 5,000,000."""
    if re.fullmatch(r"\d+\.000", text) or ("," in text and not re.fullmatch(r"\d{1,3}(,\d{3})+", text)):
        raise argparse.ArgumentTypeError(f"{text!r} could mean two numbers. Write it as 5000, 5,000 or 5e3")
    with suppress(ValueError):
        if (number := float(text.replace(",", ""))).is_integer():
            return int(number)
    raise argparse.ArgumentTypeError(f"{text!r} is not a whole number")
