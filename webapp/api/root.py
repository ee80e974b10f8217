from django.http import HttpRequest, HttpResponse
from ninja import NinjaAPI
from ninja.security import django_auth

from compute import __version__
from compute.errors import AnatlasError
from webapp.api import runs, studies, uploads

api = NinjaAPI(
    title="Anatlas",
    version=__version__,
    description="Upload a cohort, build its atlas, follow the run and fetch the result.",
    auth=django_auth,
    urls_namespace="api",
    docs_url=None,
)
api.add_router("", studies.router, tags=["studies"])
api.add_router("", uploads.router, tags=["uploads"])
api.add_router("", runs.router, tags=["runs"])


@api.exception_handler(AnatlasError)
def explain(request: HttpRequest, error: AnatlasError | type[AnatlasError]) -> HttpResponse:
    return api.create_response(request, {"detail": str(error)}, status=400)
