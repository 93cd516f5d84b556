"""Fixtures for the tests that need a real model."""

import warnings
from contextlib import ExitStack

import pytest

from scripts.local_model import DownloadRefused, serving


@pytest.fixture(scope="session")
def local_model():
    """A running SmolLM2-360M: `url`, `name`, `api_key`, `environment` and `llm(**settings)`."""
    with ExitStack() as stack:
        try:
            model = stack.enter_context(serving())
        except DownloadRefused as refusal:
            # pytest prints warnings in full, where a skip would be one letter.
            warnings.warn(f"NO REAL MODEL WAS TESTED. {refusal}", stacklevel=1)
            pytest.skip("The local model's download was refused.")
        yield model
