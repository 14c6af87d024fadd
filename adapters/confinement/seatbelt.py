"""Confinement on macOS: a Seatbelt profile, in which the last rule that matches wins.

It has not been tried on a Mac. The probe checks that it confines before any command relies on it.
"""

from pathlib import Path
from typing import Literal

from tamago.adapters.confinement.layout import Layout
from tamago.adapters.confinement.wrapping import Wrapper, scratch_variables
from tamago.adapters.workspace.places import real
from tamago.domain.confinement import GIT_SETTINGS, RUN_BY_OTHERS

_BASE = """(version 1)
(deny default)
(allow process-exec process-fork sysctl-read file-read-metadata ipc-posix-sem ipc-posix-shm)
(allow signal process-info* (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow file-read* (literal "/") (literal "/dev/random") (literal "/dev/urandom"))
(allow file-read* file-write-data (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))
"""

_LOOPBACK = """(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))
"""

_NETWORK = """(allow system-socket)
(allow network-bind network-inbound (local ip "*:*"))
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow mach-lookup (global-name "com.apple.SystemConfiguration.configd")
  (global-name "com.apple.SystemConfiguration.DNSConfiguration")
  (global-name "com.apple.trustd.agent") (global-name "com.apple.networkd"))
"""


class Seatbelt:
    name: Literal["seatbelt"] = "seatbelt"

    def remedy(self) -> str:
        return "Start Tamago outside any other sandbox, or deploy it with compose."

    def wrapper(self, layout: Layout, cwd: str, *, network: bool) -> Wrapper:
        workspace, files = layout.workspace, layout.files
        temporary, cache = layout.scratch / "tmp", layout.scratch / "cache"
        git = [repository / name for repository in files.repositories for name in GIT_SETTINGS]
        top_level = [workspace / name for name in RUN_BY_OTHERS]
        rules: list[tuple[str, str, list[Path]]] = [
            ("allow file-read* file-map-executable", "subpath", [*map(real, layout.readable)]),
            ("allow file* network-bind network-outbound", "subpath", [workspace, temporary, cache]),
            ("deny file-write*", "subpath", [*files.read_only, *git, *top_level]),
            ("deny file-read-data file-write*", "subpath", [*files.hidden, *layout.hidden]),
            ("deny file-write-unlink", "literal", [*files.repositories, *files.above_own_code]),
            ("allow file-read*", "subpath", [layout.skills]),
        ]
        profile, parameters = _BASE + (_NETWORK if network else _LOOPBACK), list[str]()
        # Paths go in as parameters, so that no file's name can become part of the profile.
        for operations, kind, paths in rules:
            for path in paths:
                name = f"P{len(parameters)}"
                parameters.append(f"-D{name}={path}")
                profile += f'({operations} ({kind} (param "{name}")))\n'
        environment = scratch_variables(temporary, cache)
        argv = ["/usr/bin/sandbox-exec", "-p", profile, *parameters, "--"]
        return Wrapper(argv, environment | {"GIT_CONFIG_GLOBAL": "/dev/null"})
