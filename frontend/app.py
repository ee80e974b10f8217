"""The Dash app. One per process serves every result; the host says which a request may see.

The host calls `dash_app().server` as a WSGI app, with its own prefix taken off PATH_INFO:

- under `Access.prefix`, with an `Access` in the environ: `/`, `/_dash-layout`,
  `/_dash-dependencies` and `/_dash-update-component`;
- under `BUNDLES_PREFIX`, for anyone: `/_dash-component-suites/...` and `/assets/...`.
"""

from functools import cache
from typing import Any

import plotly
from dash import Dash
from dash.exceptions import DependencyException
from dash.fingerprint import build_fingerprint
from plotly.io.json import to_json_plotly

from frontend import tabs
from frontend.access import ACCESS_KEY, Access, current_access

__all__ = ["ACCESS_KEY", "BUNDLES_PREFIX", "Access", "dash_app"]

BUNDLES_PREFIX = "/dash/"
STYLESHEET = "/static/anatlas/anatlas.css"
PLOTLY_JS = build_fingerprint(  # A browser keeps a fingerprinted bundle without asking again.
    f"{BUNDLES_PREFIX}_dash-component-suites/plotly/package_data/plotly.min.js",
    plotly.__version__,
    0,
)


class ResultsApp(Dash):
    def interpolate_index(self, **parts: Any) -> str:  # type: ignore[override]
        """Point the page's requests at its own result, while bundles keep the public prefix."""
        config = self._config() | {"requests_pathname_prefix": current_access().prefix}
        del config["python_version"]
        script = f'<script id="_dash-config" type="application/json">{to_json_plotly(config)}'
        return super().interpolate_index(**parts | {"config": f"{script}</script>", "favicon": ""})


@cache
def dash_app() -> Dash:
    app = ResultsApp(
        __name__,
        title="Anatlas",
        update_title=None,
        routes_pathname_prefix="/",
        requests_pathname_prefix=BUNDLES_PREFIX,
        external_stylesheets=[STYLESHEET],
        external_scripts=[PLOTLY_JS],
        suppress_callback_exceptions=True,
        include_pages_meta=False,
        add_log_handler=False,
        csrf_token_name="csrftoken",
        shared_storage=None,
        enable_mcp=False,
        use_async=False,  # Inside an event loop, the host could not query its database.
        on_error=tabs.show_fault,
    )
    index = app.index_string.replace("<html>", '<html lang="en">')
    app.index_string = index.replace("footer>", "div>")  # It holds only scripts.
    app.server.config["SEND_FILE_MAX_AGE_DEFAULT"] = 365 * 86400  # Assets' addresses are dated.
    app.layout = tabs.shell()
    tabs.connect(app)
    app.server.register_error_handler(DependencyException, lambda _: ("No such bundle.", 404))
    return app
