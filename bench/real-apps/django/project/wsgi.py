import fcntl

from django.core.wsgi import get_wsgi_application

django_application = get_wsgi_application()


def application(environ, start_response):
    """Serializes POST requests across workers: SQLite fails a transaction that upgrades its lock concurrently."""
    if environ["REQUEST_METHOD"] != "POST":
        return django_application(environ, start_response)
    with open(__file__) as lock_file:
        fcntl.flock(lock_file, fcntl.LOCK_EX)
        return django_application(environ, start_response)
