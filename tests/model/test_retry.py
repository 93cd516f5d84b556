import asyncio

import pytest

from amphitui.model.retry import (
    ModelRetryLimitError,
    ModelUnrecoverableError,
    RetryPolicyConfig,
    retryable_model_call,
)
from tests.model.watching import watching


@pytest.fixture(params=["sync", "async"])
def run(request):
    """Call a decorated function that raises the given errors in turn, and then returns."""

    def run(*errors, checker=None):
        left = list(errors)
        decorate = retryable_model_call(RetryPolicyConfig(base_delay=0), checker)

        def flaky():
            if left:
                raise left.pop(0)
            return "ok"

        async def aflaky():
            return flaky()

        return decorate(flaky)() if request.param == "sync" else asyncio.run(decorate(aflaky)())

    return run


def test_passing_trouble_is_retried(run):
    with watching() as seen:
        assert run(TimeoutError(), RuntimeError("Rate limit reached")) == "ok"
    assert len(seen.notes) == 2


def test_attempts_run_out(run):
    last = ConnectionError("reset")
    with pytest.raises(ModelRetryLimitError, match="reset") as raised:
        run(ConnectionError(), ConnectionError(), last)
    assert raised.value.original_exception is last
    assert raised.value.operation.endswith("flaky")


def test_other_errors_are_wrapped_unless_the_checker_wants_them(run):
    with pytest.raises(ModelUnrecoverableError, match="bad"):
        run(ValueError("bad"))
    assert run(ValueError("bad"), checker=lambda error: isinstance(error, ValueError)) == "ok"


@pytest.mark.parametrize("error", [asyncio.CancelledError(), ModelRetryLimitError("timeout")])
def test_cancellation_and_final_errors_pass_through(run, error):
    with pytest.raises(type(error)):
        run(error)


def test_delays_grow_to_a_limit():
    policy = RetryPolicyConfig(jitter_ratio=0)
    assert [policy.delay(attempt) for attempt in (1, 2, 3, 9)] == [0.2, 0.4, 0.8, 2.0]
