"""Commands as a user types them."""

from click.testing import CliRunner

from htkwrap.cli import main


def succeeds(*arguments):
    return _output(arguments, 0)


def fails(*arguments):
    """The message of a command that must be refused. A traceback fails the test."""
    return _output(arguments, 1)


def _output(arguments, status):
    result = CliRunner().invoke(main, [*map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output
