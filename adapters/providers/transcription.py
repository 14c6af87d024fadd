"""Turns a voice note into words, through the `/audio/transcriptions` path of OpenAI's API."""

from dataclasses import replace
from pathlib import PurePath

from tamago.adapters.providers.endpoints import Endpoint, Endpoints
from tamago.adapters.providers.faults import Refusal
from tamago.adapters.providers.services import post
from tamago.domain.agent.model import ModelError
from tamago.domain.errors import Failed
from tamago.domain.messages import ModelChoice

USUAL_MODEL = "openai:gpt-transcribe"
LARGEST_AUDIO = 25 * 10**6


def transcriber(places: Endpoints, chosen: str | None, *, online: bool) -> Endpoint:
    """Says where audio is sent. `chosen` is the model that the owner named. Raises ModelError."""
    if not (chosen or places.base):
        if not online:
            raise ModelError("denied", "Tamago is offline, and no transcription model is set.")
        # Nobody chose this provider, so a key that was set for another must not go to it.
        places = places if places.main_provider == "openai" else replace(places, key="")
    at = places.resolve(ModelChoice(name=chosen or USUAL_MODEL))
    at = replace(at, model_setting="TAMAGO_TRANSCRIPTION_MODEL")
    if at.lacks_key:
        advice = f"Set {at.key_setting}, or change {at.model_setting}."
        raise ModelError("denied", f"No API key is set for {at.name}. {advice}")
    return at


async def words_in(at: Endpoint, audio: bytes, filename: str, timeout: float) -> str:
    """Gives what is said in a recording. Raises Failed."""
    if len(audio) > LARGEST_AUDIO:
        raise Failed(f"Audio over {LARGEST_AUDIO // 10**6} MB cannot be transcribed.")
    # The service goes by the suffix, and does not know those that Telegram gives to Ogg.
    suffix = PurePath(filename).suffix.lower()
    suffix = ".ogg" if suffix in (".oga", ".opus") or not suffix[1:].isalnum() else suffix
    transcript = await post(
        at,
        "/audio/transcriptions",
        {"model": at.model},
        timeout,
        files=[("file", (f"audio{suffix}", audio))],
        options={"headers": {"Content-Type": "multipart/form-data"}},
    )
    if "text" not in transcript:
        raise Refusal(transcript).explained(at)
    return str(transcript["text"]).strip()
