"""How a model tells the run what its return value has no room for.

Tool selection returns only calls and text, yet the screen wants the text as it arrives and the
meter wants the usage. A model reports those to `watch.get()`, which outside a run ignores them.
"""

from contextvars import ContextVar

from amphitui.model.messages import TokenUsage


class Watch:
    streaming = False
    """Whether anyone is looking, so that the reply is worth streaming."""

    def text(self, delta: str) -> None:
        """More of the reply's text has arrived."""

    def reasoning(self, delta: str) -> None:
        """More of the model's reasoning has arrived."""

    def note(self, text: str) -> None:
        """The request is being sent again, for this reason. Text so far is void."""

    def usage(self, usage: TokenUsage) -> None:
        """The server has reported the usage of one request. Call this once for each."""


watch: ContextVar[Watch] = ContextVar("watch", default=Watch())  # noqa: B039 - it has no state
