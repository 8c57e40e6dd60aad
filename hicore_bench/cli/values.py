"""Values as people type them on a command line."""

import argparse
import json
from contextlib import suppress
from typing import Any


def setting(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise argparse.ArgumentTypeError(f"{text!r} is not KEY=VALUE")
    # Python's spellings too: as text, "False" would be true.
    python_words = {"True": True, "False": False, "None": None}
    for read in (json.loads, float, python_words.__getitem__):
        with suppress(ValueError, KeyError):
            return name, read(value)
    return name, value


def as_typed(value: Any) -> str:
    """What `setting` reads as this value. Text that could pass for something else keeps its quotes."""
    return value if isinstance(value, str) and setting(f"key={value}")[1] == value else json.dumps(value)


def count(text: str) -> int:
    """A whole number, also as 5e6 or 5,000,000."""
    with suppress(ValueError):
        if (number := float(text.replace(",", ""))).is_integer():
            return int(number)
    raise argparse.ArgumentTypeError(f"{text!r} is not a whole number")
