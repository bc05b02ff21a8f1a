"""Renders a template as one HTML page that needs no other file, no script and no network."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from reflex_supervisor.analysis import text


def render_page(template: str, **values: object) -> str:
    """Every value is escaped, so users' names stay text."""
    pages = Environment(
        loader=PackageLoader("reflex_supervisor.analysis"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters.update(clock=text.clock, moment=text.moment, words=text.words, number="{:,.0f}".format)
    return pages.get_template(template).render(text=text, **values)
