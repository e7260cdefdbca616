"""The one exception that users see."""


class RehearsalError(Exception):
    """A refusal. `code` is stable; the message names the cause and the next step."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message
