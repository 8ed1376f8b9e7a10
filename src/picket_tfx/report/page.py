"""A summary as one self-contained HTML page."""

import base64
import hashlib
import html
from functools import cache
from importlib.resources import files

import jinja2
from markupsafe import Markup

from picket_tfx.core.text import clip, counted, percent
from picket_tfx.report import charts, text
from picket_tfx.report.records import Summary
from picket_tfx.report.summary import check_format


def render(summary: Summary) -> str:
    """The page for a summary. It loads nothing, and its content policy allows only its own style and script."""
    check_format(summary)
    style, script = _asset("page.css"), _asset("page.js")
    policy = f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; base-uri 'none'"
    template = environment().get_template("page.html")
    return template.render(summary=summary, policy=policy, style=style, script=script)


def render_inline(summary: Summary) -> str:
    """The page as a notebook shows it: in a sandboxed frame, so that styles and scripts stay apart."""
    return embed(render(summary))


def embed(page: str) -> str:
    """A page that is already rendered, such as a component's report.html, in that frame."""
    return (
        '<iframe title="Picket report" sandbox="allow-scripts" style="width:100%;height:760px;border:0" '
        f'srcdoc="{html.escape(page)}"></iframe>'
    )


@cache
def environment() -> jinja2.Environment:
    """The templates, with escaping on."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("picket_tfx.report"),
        autoescape=True,
        finalize=_visible,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(number="{:,}".format, percent=percent, counted=counted, clip=clip)
    environment.tests["mentioning"] = text.mentions
    environment.globals.update(
        histogram=charts.histogram, intervals=charts.intervals, paired_shares=charts.paired_shares
    )
    return environment


def _visible(value: object) -> object:
    return text.visible(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _asset(name: str) -> Markup:
    return Markup((files("picket_tfx.report") / "templates" / name).read_text(encoding="utf-8"))


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
