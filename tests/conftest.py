"""``pytest --plain`` runs the tests with every fast route switched off."""

from contreg.core.refit import routes


def pytest_addoption(parser):
    parser.addoption("--plain", action="store_true", help="switch off every fast route")


def pytest_configure(config):
    config.fast_routes = routes.SHORTCUTS, routes.REDUCTIONS  # for the tests of the routes
    if config.getoption("--plain"):
        routes.SHORTCUTS = routes.REDUCTIONS = ()
