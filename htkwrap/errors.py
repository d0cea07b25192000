"""The exceptions that htkwrap raises for faults in its input."""


class HtkwrapError(Exception):
    """A fault that the user can mend. The message says where, what was found and what to do.

    The command line prints it without a traceback.
    """


class UtteranceTooLong(HtkwrapError):
    """An utterance that an engine has no room for.

    Engines know an utterance only by its ``row`` in the batch. A caller that knows its name puts that before
    ``problem``, which ends with the remedy.
    """

    def __init__(self, row: int, problem: str) -> None:
        super().__init__(row, problem)
        self.row, self.problem = row, problem

    def __str__(self) -> str:
        return f"An utterance {self.problem}"
