"""Renders self-contained HTML pages that open offline, in light and dark.

A page's template extends `base.html` and fills its blocks: `title`, `style`, `body`, `script`.
`{{ inline("file") }}` embeds a style sheet or script, and `{{ value | tojson }}` embeds data.
Scripts build their elements with `dom.js`. A page may also inline `controls.js`, for small
elements and lists, and `address.js`, to keep its state in its address.
"""

import jinja2
from markupsafe import Markup


def render_page(package: str, template: str, **values: object) -> str:
    """Render `template`, a path inside `package`. Values are escaped."""
    loader = jinja2.ChoiceLoader([jinja2.PackageLoader(each, "") for each in (package, __name__)])
    environment = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.policies["json.dumps_kwargs"] = {"sort_keys": True, "separators": (",", ":")}
    environment.globals["inline"] = lambda name: Markup(loader.get_source(environment, name)[0])
    return environment.get_template(template).render(values)
