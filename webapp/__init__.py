"""The Django project, its Celery worker and the `serve` command."""
