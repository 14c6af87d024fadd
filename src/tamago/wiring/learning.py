"""Wires the `learn` tool and `,skills`."""

import asyncio
from functools import partial
from pathlib import Path

from tamago.app import App
from tamago.application.chat.commands import ChatCommand
from tamago.application.learning.command import USAGE, skills_command
from tamago.application.learning.library import Library, LibraryFiles
from tamago.application.learning.tool import NAME, LearnTool
from tamago.application.tools.tool import to_nobody
from tamago.domain.learning import Files
from tamago.settings import Section


class LearningSettings(Section):
    """Set under compose, where tools see the skills read-only and Tamago has a mount of its own."""

    writable_skills: Path | None = None


def install(app: App) -> None:
    tool = LearnTool(library(app))
    app.toolbox.add(NAME, tool, to_nobody)
    app.setups.stages.append(tool.added_to)
    handler, summary = partial(skills_command, tool.library), "List, add or take back skills"
    app.commands.add(ChatCommand("skills", summary, handler, USAGE, at_once="bare"))


def library(app: App) -> Library:
    return Library(app.store, app.redactor, partial(_folders, app), _fetch)


def _folders(app: App) -> LibraryFiles:
    from tamago.adapters.library.editing import LibraryFolders

    config, writable = app.settings.config_base, app.settings.section(LearningSettings)
    return LibraryFolders(writable.writable_skills or config / "skills", config / "preferences")


async def _fetch(source: str, name: str, workspace: str) -> tuple[str, Files]:
    from tamago.adapters.library.repositories import is_url, skill_from_git
    from tamago.adapters.library.sources import skill_from_folder

    if is_url(source):
        return await skill_from_git(source, name)
    return await asyncio.to_thread(skill_from_folder, source, name, workspace)
