"""Which model a file runs with: a flag's, the file's, the environment's, or its fallback.

`.env` is read into a private mapping, so it never reaches the commands that an agent runs.
"""

import io
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from amphitui.model.providers import OpenAIConfiguration, OpenAILikeLlm, OpenAILlm
from amphitui.project.files import LoadError, read_text
from amphitui.project.options import Options
from amphitui.trace.tags import looks_secret


def read_settings(home: Path) -> dict[str, str]:
    """Merge `.env` beside the file, `.env` here and the environment; the last wins."""
    settings: dict[str, str] = {}
    for path in (home / ".env", Path(".env")):
        if path.is_file():
            from dotenv import dotenv_values

            values = dotenv_values(stream=io.StringIO(read_text(path)))
            settings |= {name: value for name, value in values.items() if value}
    return settings | {name: value for name, value in os.environ.items() if value}


def secrets_in(settings: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in settings.items() if looks_secret(name, value)}


def choose_model(names: Mapping[str, Any], settings: Mapping[str, str], options: Options) -> Any:
    """`names` are the file's own: `llm` and `fallback_llm`."""
    own = names.get("llm")
    if own is not None and not (options.model or options.base_url):
        return own
    if isinstance(own, OpenAILikeLlm):
        changed = {"model": options.model} if options.model else {}
        moved = options.base_url not in (None, own.api_base)
        return type(own)(
            # The file's key is for the file's server.
            api_key=settings.get("OPENAI_API_KEY", "") if moved else own.api_key,
            api_base=options.base_url or own.api_base,
            configuration=own.configuration.model_copy(update=changed),
            timeout=own.timeout,
            retry=own.retry,
        )
    model = options.model or settings.get("AMPHITUI_MODEL") or settings.get("OPENAI_MODEL")
    if not model and options.base_url:
        raise LoadError("--base-url needs a model. Add --model NAME, or set AMPHITUI_MODEL.")
    if not model:
        return names.get("fallback_llm")
    return OpenAILlm(
        api_key=settings.get("OPENAI_API_KEY", ""),
        api_base=options.base_url or settings.get("OPENAI_BASE_URL"),
        configuration=OpenAIConfiguration(model=model),
    )


def lacks_key(llm: object) -> bool:
    """Tell whether a model would go to OpenAI itself with no key."""
    if not isinstance(llm, OpenAILlm) or llm.api_key or llm.api_base:
        return False
    return not (os.environ.get("OPENAI_API_KEY") or os.environ.get("OPENAI_BASE_URL"))
