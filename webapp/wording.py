"""Quantities as a person would say them, for messages and templates."""

from datetime import datetime

from django import template
from django.conf import settings
from django.http import HttpRequest
from django.utils import timezone

register = template.Library()


@register.filter
def bytes_in_words(size: float) -> str:
    for unit, scale in (("GB", 2**30), ("MB", 2**20), ("kB", 2**10)):
        if size >= scale:
            return f"{value_in_words(size / scale)} {unit}"
    return f"{size:.0f} bytes"


@register.filter
def megabytes_in_words(size: float) -> str:
    return bytes_in_words(size * 2**20)


@register.filter
def seconds_in_words(seconds: float) -> str:
    for unit, scale in (("days", 86400), ("hours", 3600), ("minutes", 60), ("seconds", 1)):
        if seconds >= 1.5 * scale:
            return f"{round(seconds / scale)} {unit}"
    return "1 second"


@register.filter
def ago(moment: datetime) -> str:
    seconds = (timezone.now() - moment).total_seconds()
    return "just now" if seconds < 90 else f"{seconds_in_words(seconds)} ago"


@register.filter
def value_in_words(value: object) -> str:
    """A measure to three significant digits, or a count in full."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list | tuple):
        return ", ".join(map(value_in_words, value))
    if isinstance(value, int):
        return f"{value:,}" if value > 9999 else str(value)
    return f"{float(f'{value:.3g}'):g}" if isinstance(value, float) else str(value)


@register.simple_tag(takes_context=True)
def absolute(context: template.RequestContext, path: str) -> str:
    return public_address(context.request, path)


def public_address(request: HttpRequest, path: str) -> str:
    """The address of `path` that other people can use."""
    return (settings.PUBLIC_URL or request.build_absolute_uri("/")[:-1]) + path


@register.simple_tag(takes_context=True)
def page_link(context: template.RequestContext, name: str, number: int) -> str:
    """This page's address, with the list whose id is `name` turned to another page."""
    query = context.request.GET.copy()
    query[name] = str(number)
    return f"?{query.urlencode()}#{name}"
