import random
import shlex

import pytest

from tamago.testing import calls
from tests.rewind.trees import reply, sh, tree

NAMES = ["a", "b", "c d", "é", ".h", "{x}", "new\nline", "\udcff"]
OPERATIONS = [
    "echo {n} > {a}",
    "echo {n} >> {a}",
    ": > {a}",
    "sed -i s/1/2/ {a}",
    "head -c 99 /dev/urandom > {a}",
    "rm -rf {a}",
    "mv {a} {b}",
    "mv {a} t; mv {b} {a}; mv t {b}",
    "cp -a {a} {b}",
    "mkdir -p {a}",
    "rm -rf {a}; mkdir {a}; echo {n} > {a}/a",
    "rm -rf {a}; echo {n} > {a}",
    "ln -sfn {b} {a}",
    "ln {a} {b}",
    "chmod {mode} {a}",
    "touch -d 2001-01-01 {a}",
]


def script(chance, length):
    def path():
        return "/".join(chance.choices(NAMES[: chance.choice([2, 3, 8])], k=chance.randint(1, 3)))

    def operation():
        mode, number = chance.choice([700, 755, 750, 555]), chance.randrange(100, 200)
        words = {"a": shlex.quote(path()), "b": shlex.quote(path()), "n": number, "mode": mode}
        return chance.choice(OPERATIONS).format(**words).replace("\udcff", "'$(printf '\\377')'")

    return f"exec 2>/dev/null; {'; '.join(operation() for _ in range(length))}; true"


@pytest.mark.parametrize("seed", range(2))
async def test_random_commands_are_undone_and_redone_to_the_very_same_tree(real, seed):
    chance = random.Random(seed)
    sh(real, "mkdir -p a/a a/b b/a; for f in a/a/a a/b/b b/b b/a/a é; do echo 1$f > $f; done")
    trees = [tree(real.workspace)]
    for _ in range(2):
        real.model.will(*(calls("bash", command=script(chance, 25)) for _ in range(2)), "Done.")
        await real.when("shuffle")
        trees.append(tree(real.workspace))
    assert trees[0] != trees[1] != trees[2]
    for command, state in [(",undo", 1), (",undo", 0), (",redo", 1), (",redo", 2), (",undo", 1)]:
        report = await reply(real, command)
        assert tree(real.workspace) == trees[state], report
        assert "Left" not in report
