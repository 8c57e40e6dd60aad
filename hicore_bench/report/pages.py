"""HTML from templates. Every value is escaped."""

from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from hicore_bench.report.tables import text_of


def render(package: str, template: str, **values: Any) -> bytes:
    """A package's templates may use the report's."""
    loader = ChoiceLoader([PackageLoader(package), PackageLoader(__package__)])
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["cell"] = text_of
    return environment.get_template(template).render(values).encode(errors="replace")
