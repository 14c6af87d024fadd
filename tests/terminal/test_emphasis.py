# ruff: noqa: RUF001
import io

import pytest
from rich.console import Console

from tamago.adapters.fronts.markdown import render
from tamago.adapters.fronts.terminal.markdown import laid_out


@pytest.mark.parametrize(
    ("source", "marked"),
    [
        ("**注意：**请先备份", ["注意："]),
        ("这是**重点**内容", ["重点"]),
        ("他说**“好的”**就走了，**真的！**吗", ["“好的”", "真的！"]),
        ("これは**「重要」**です", ["「重要」"]),
        ("**서울(Seoul)**은 크다", ["서울(Seoul)"]),
        ("**提示:**use it", ["提示:"]),
        ("*例如，*这样和~~旧的。~~新的", ["例如，", "旧的。"]),
    ],
)
def test_emphasis_needs_no_spaces_in_east_asian_text(source, marked):
    plain = source.replace("*", "").replace("~", "")
    sent = render(source)
    assert (sent.text, [sent.text[span.start : span.end] for span in sent.spans]) == (plain, marked)
    shown = laid_out(source, Console(file=io.StringIO(), width=80))
    styled = [shown.plain[span.start : span.end] for span in shown.spans if span.style]
    assert (shown.plain, styled) == (plain, marked)


@pytest.mark.parametrize("source", ["面积是 2*3*4 平方米", "打开__init__.py文件", "长 * 宽 * 高"])
def test_other_marks_in_east_asian_text_stay(source):
    assert render(source).text == laid_out(source, Console(file=io.StringIO())).plain == source
