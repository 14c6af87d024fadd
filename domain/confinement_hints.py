"""Tells the model when a command seems to have failed because it was confined."""

import re

from tamago.domain.confinement import Reach

_NO_NETWORK = re.compile(
    r"network is unreachable|could not resolve|name resolution|nodename nor servname|getaddrinfo"
    r"|name or service not known|EAI_AGAIN|\bENOTFOUND|ENETUNREACH|no such host|dns error"
    r"|connection refused|(failed to|couldn't) connect|network is down|no route to host"
    r"|EHOSTUNREACH",
    re.IGNORECASE,
)
_NO_ACCESS = re.compile(
    r"read-only file system|permission denied|operation not permitted|resource busy"
    r"|\bEROFS|\bEACCES|no new privileges|cannot connect to the docker|not a git repository: /"
    r"|(/home/|/Users/|/root/|/var/|/run/|/mnt/|~/).*no such file|command not found",
    re.IGNORECASE,
)
_CURL_CANNOT_CONNECT = (6, 7)


def confinement_hint(reach: Reach, output: str, status: int | None) -> str:
    """A line for the model, if the command failed as confinement would make it fail."""
    # A pipeline hides the status of all but its last part, so a short output counts as well.
    if reach == "host" or (status == 0 and len(output) > 1000):
        return ""
    if reach == "offline" and (_NO_NETWORK.search(output) or status in _CURL_CANNOT_CONNECT):
        return (
            "[This command ran offline. If it needs the network, set network to true. It can "
            "reach a server that another offline command has started on 127.0.0.1.]"
        )
    if _NO_ACCESS.search(output):
        return (
            "[This command was confined: it can write only to the workspace and $TMPDIR, secret "
            "files and the home folder are hidden, and files such as git's hooks are read-only. "
            "If it needs more, set host to true, which asks the owner.]"
        )
    return ""
