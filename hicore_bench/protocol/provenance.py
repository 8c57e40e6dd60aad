"""What produced a seed, beside its settings and HiCore itself."""

from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Provenance:
    """Each table has digests by name, but `sources`, which may be plain."""

    files: dict[str, str] = field(default_factory=dict)  # the user's, that the agent's import statements reach
    late_files: dict[str, str] = field(default_factory=dict)  # the others that ran
    values: dict[str, str] = field(default_factory=dict)  # the methods in memory, and what they read
    preloaded: bool = False  # the caller had the code in memory, so the files may not say what the values were
    sources: dict[str, str] = field(default_factory=dict)  # what else the agent names, such as a model's server

    def conflicts(self, other: "Provenance", digest_now: Callable[[str], str | None] | None = None) -> list[str]:
        """Why the other isn't of this program. A late file that it hasn't run is looked up with `digest_now`."""
        # By contents, since a file's name depends on Python's path; and by name, since two files may hold the same.
        odd = set(self.files.values()) ^ set(other.files.values())
        changed = [name for one in (self, other) for name, digest in one.files.items() if digest in odd]
        changed += [name for name, digest in self.files.items() if other.files.get(name, digest) != digest]
        for name, digest in self.late_files.items():
            if (other.late_files.get(name) or (digest_now(name) if digest_now else digest)) != digest:
                changed.append(name)
        if not changed and (self.preloaded or other.preloaded):
            changed = [name for name in self.values | other.values if self.values.get(name) != other.values.get(name)]
        names = list(dict.fromkeys(changed))
        more = f" and {len(names) - 3} more" if len(names) > 3 else ""
        return [f"the agent's code has changed, in {', '.join(names[:3])}{more}"] * bool(names) + [
            f"{name} {value}, not {other.sources[name]}"
            for name, value in self.sources.items()
            if other.sources.get(name, value) != value
        ]
