"""The root exception."""


class HtkwrapError(Exception):
    """A fault that the user can mend. The message says where, what was found and what to do.

    The command line prints it without a traceback.
    """
