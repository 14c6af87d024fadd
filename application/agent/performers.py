"""The effects that go straight to a port: the model, the clock and the audience."""

from tamago.application.engine.run import Run
from tamago.application.ports import Clock, Provider
from tamago.domain.agent.model import (
    AskModel,
    ModelAnswered,
    ModelError,
    ModelFailed,
    Pause,
    PauseEnded,
)
from tamago.domain.agent.questions import AskPerson, CheckInbox, InboxChecked, PersonAnswered


async def ask_model(
    provider: Provider, effect: AskModel, run: Run, address: str
) -> ModelAnswered | ModelFailed:
    model, held = effect.request.model.name, ""

    def on_text(piece: str) -> None:
        nonlocal held
        safe, held = run.redactor.split(held + piece)
        if safe:
            run.audience.text(address, safe)

    try:
        answer = await provider.complete(effect.request, on_text)
    except ModelError as error:
        return ModelFailed(
            model=model, fault=error.fault, message=str(error), retry_after=error.retry_after
        )
    if held:
        run.audience.text(address, held)
    return ModelAnswered(model=model, answer=answer)


async def pause(clock: Clock, effect: Pause, run: Run, address: str) -> PauseEnded:
    await clock.sleep(effect.seconds)
    return PauseEnded()


async def ask_person(effect: AskPerson, run: Run, address: str) -> PersonAnswered:
    return PersonAnswered(text=await run.audience.ask(run.id, address, effect))


async def check_inbox(effect: CheckInbox, run: Run, address: str) -> InboxChecked:
    return await run.audience.inbox()
