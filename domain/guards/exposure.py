"""What a run's model has been shown, as far as it bears on trusting the model's next call."""

from dataclasses import dataclass, field

FILE_WRITERS = {"write_file", "edit_file", "tama_files_write"}
"""These record each path that they write, and do nothing else."""

QUIET = {
    *FILE_WRITERS,
    *("send_file", "send_message", "read_skill", "remember", "schedule", "delegate"),
    *("reopen", "search_memory", "learn"),
}
"""Tools whose results hold only Tamago's or the owner's words, or name the runs that they quote.

The result of a tool that is in none of these tables counts as outside text.
"""

COMMANDS = {"bash", "tama_bash"}
FILE_READERS = {"read_file", "tama_files_read"}
PAGE_READERS = {"fetch", "tama_http_get"}
SEARCH = "web_search"


@dataclass
class Exposure:
    """What some texts add up to. `outside` names the first that came from outside, if one did."""

    outside: str = ""
    output: bool = False
    """Whether there is a file's or a command's output, which may be private."""
    words: list[str] = field(default_factory=list)
    """What the user wrote."""
    links: list[str] = field(default_factory=list)
    """The parts of pages, search results and forwarded messages that hold addresses."""

    @property
    def concern(self) -> str:
        """Why data should not go out unasked. It is empty if nothing speaks against that."""
        return self.outside or ("a file's or a command's output" if self.output else "")

    def add(self, other: "Exposure") -> None:
        self.outside = self.outside or other.outside
        self.output |= other.output
        self.words += other.words
        self.links += other.links

    def as_a_guests(self) -> "Exposure":
        """Gives a guest's messages as an owner's turn takes them: like a page."""
        return Exposure("a guest's message", self.output, links=self.words + self.links)

    def came_from(self, source: str) -> None:
        self.outside = self.outside or source
