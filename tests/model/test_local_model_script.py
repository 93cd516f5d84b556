"""Only a refused download may turn the real model's tests into a skip."""

import sys

import pytest

from scripts.local_model import DownloadRefused, SetupFailed, run


@pytest.mark.parametrize(
    ("output", "downloads", "kind"),
    [
        ("huggingface_hub.errors.LocalEntryNotFoundError: ...", True, DownloadRefused),
        (
            "Could not find a version that satisfies gguf (from versions: none)",
            True,
            DownloadRefused,
        ),
        ("HTTP 403 FORBIDDEN for url", True, DownloadRefused),
        ("OSError: [Errno 28] No space left on device", True, SetupFailed),
        ('File "download.py", line 403, in fetch\nTypeError: bad argument', True, SetupFailed),
        ("Connection refused", False, SetupFailed),
    ],
)
def test_a_refusal_is_told_from_a_failure(output, downloads, kind):
    fail = [sys.executable, "-S", "-c", "import sys; sys.exit(sys.argv[1])", output]
    with pytest.raises(SetupFailed) as raised:
        run("Fetching", *fail, downloads=downloads)
    assert raised.type is kind
    assert output in str(raised.value)
