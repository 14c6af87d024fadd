"""The composition root."""

import logging
from collections.abc import Callable, Sequence
from functools import cache, partial
from types import ModuleType

from tamago.adapters.clock import SystemClock, host_zone
from tamago.adapters.config_folder import prepare_config_folder
from tamago.adapters.fence import Fence
from tamago.adapters.locks import locks_beside
from tamago.adapters.prompts import builtin_prompts
from tamago.adapters.store.log import SqliteLog
from tamago.adapters.workspace.scratch_disk import ScratchDisk
from tamago.app import App
from tamago.application.agent.setups import Setups
from tamago.application.background.jobs import BackgroundJobs
from tamago.application.chat.gateway import Gateways
from tamago.application.engine.runner import Runner
from tamago.application.engine.store import Store
from tamago.application.guards.exposures import Exposures
from tamago.application.ports import Clock, Provider, Shell
from tamago.application.tools.toolbox import Toolbox
from tamago.domain.agent.setup import Setup
from tamago.domain.catalog import WORKFLOWS
from tamago.domain.chat.abandoned import memory_of
from tamago.domain.messages import ModelChoice
from tamago.domain.redaction import Redactor
from tamago.projections.background_jobs import BackgroundJobRows
from tamago.projections.database import Database
from tamago.projections.runs import Runs
from tamago.projections.tapes import Tapes
from tamago.settings import Settings
from tamago.wiring import (
    agents,
    commands,
    conversation,
    delegation,
    edges,
    embeddings,
    engine,
    forks,
    guards,
    holds,
    learning,
    matrix,
    mcp,
    memory,
    models,
    owner_tools,
    rewind,
    schedules,
    search,
    summaries,
    telegram,
    tracing,
    usage,
    web,
    web_chat,
    workspace,
)

logger = logging.getLogger(__name__)

OVERLAYS = (rewind, guards, edges)
"""These stand around the other features' performers, so they go in last, innermost first."""

FEATURES = (
    engine,
    models,
    conversation,
    commands,
    delegation,
    workspace,
    embeddings,
    memory,
    summaries,
    learning,
    forks,
    schedules,
    holds,
    web,
    search,
    mcp,
    agents,
    owner_tools,
    web_chat,
    matrix,
    telegram,
    tracing,
    usage,
    *OVERLAYS,
)
"""The order of the rest sets only that of lists, such as `,help` and a request's tools."""


def open_app(
    settings: Settings | None = None,
    *,
    provider: Provider | None = None,
    shell: Shell | None = None,
    clock: Clock | None = None,
    disk: ScratchDisk | None = None,
    features: Sequence[ModuleType] | None = None,
    open_log: Callable[..., SqliteLog] = SqliteLog,
) -> App:
    """Opens the config folder, creating it on a first start. It opens no connection."""
    settings = settings or Settings.load()
    for warning in settings.warnings():
        logger.warning(warning)
    clock, zone = clock or SystemClock(), settings.timezone or host_zone()
    prepare_config_folder(settings.config_base)
    log = open_log(settings.database, lock_timeout=settings.lock_timeout)
    database = Database(log.file, log)
    store = Store(log, clock, database)
    redactor = Redactor(settings.secrets)
    locks = locks_beside(settings.database)
    fence = Fence(log.file, locks)
    log.before_append.append(fence.check)
    toolbox = Toolbox()
    runner = Runner(store, locks, redactor, WORKFLOWS, memory_of)
    chats = conversation.chat_core(settings, store, database, locks, runner, redactor)
    app = App(
        settings=settings,
        clock=clock,
        zone=zone,
        redactor=redactor,
        locks=locks,
        fence=fence,
        log=log,
        database=database,
        store=store,
        runs=Runs(database),
        tapes=Tapes(database, log),
        runner=runner,
        toolbox=toolbox,
        commands=chats.commands,
        setups=Setups(store, toolbox, _base_setup(settings)),
        jobs=BackgroundJobs(store, locks, BackgroundJobRows(database), chats.front_of),
        chats=chats,
        gateways=Gateways(chats),
        exposures=Exposures(store),
        provider=provider,
        shell=shell,
        disk=disk,
    )
    app.confining = cache(partial(commands.confiner, app))
    rank = {feature: number for number, feature in enumerate(OVERLAYS, 1)}
    for feature in sorted(features or FEATURES, key=lambda feature: rank.get(feature, 0)):
        feature.install(app)
    return app


def _base_setup(settings: Settings) -> Setup:
    return Setup(
        model=ModelChoice(name=settings.llm_model, effort=settings.llm_effort),
        fallbacks=tuple(
            ModelChoice(name=name, effort=settings.llm_effort) for name in settings.llm_fallback
        ),
        max_iterations=settings.max_loop_iterations,
        max_loops=settings.loops,
        context_tokens=settings.context_tokens,
        max_retries=settings.max_retries,
        prompts=builtin_prompts("chat"),
    )
