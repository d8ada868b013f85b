from onnxmill._reports import Report


class Error(Exception):
    """A model failed, or the request is wrong. The text is the program's message."""

    def __init__(self, message: str, report: Report | None = None) -> None:
        super().__init__(message)
        self.report = report
        """After `run`, what became of each model."""


class ModelWarning(UserWarning):
    """A warning of the program, such as a request without effect, or a model that could not be verified."""
