"""Writes docs/python-api.md from the docstrings. Run it with a Python that has Ordina and PyTorch installed."""

import inspect
import re
import textwrap
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import ordina
import ordina.distributed
import ordina.torch

PAGE = Path(__file__).parents[1] / "docs" / "python-api.md"
MODULES = [ordina, ordina.torch, ordina.distributed]
PUBLIC_NAMES = {f"{module.__name__}.{name}" for module in MODULES for name in module.__all__}
MAX_SIGNATURE_WIDTH = 100

INTRODUCTION = """\
# Python API reference

<!-- Written by scripts/api-reference.py. To change this page, edit the docstrings and run that script. -->

The public API is the names on this page, and `ordina.__version__`. For an introduction, read the guides to
[Python](python.md), [PyTorch](torch.md) and [many devices](distributed.md)."""


def render_page() -> str:
    return "\n\n".join([INTRODUCTION, *(block for module in MODULES for block in render_module(module))]) + "\n"


def render_module(module: ModuleType) -> Iterator[str]:
    """The blocks of Markdown for a module: its docstring, an index, its functions, and then its classes."""
    names = sorted(module.__all__, key=lambda name: (inspect.isclass(getattr(module, name)), name))
    yield f"## `{module.__name__}`"
    yield from render_docstring(module, module)
    yield ",\n".join(link(name, module) for name in names)
    for name in names:
        item = getattr(module, name)
        yield f"### `{module.__name__}.{name}`"
        if not item.__module__.startswith("ordina"):
            # Another library's docstring would change with its version.
            yield f"The same object as `{item.__module__}.{item.__name__}`."
            continue
        if inspect.isfunction(item):
            # The tests would run a block that is tagged `python`.
            yield f"```py\n{signature(name, item)}\n```"
        elif hasattr(item, "_fields"):
            yield f"A named tuple `({', '.join(item._fields)})`."
        yield from render_docstring(item, module)


def signature(name: str, function: Callable[..., Any]) -> str:
    """The signature without its annotations, since the precise types are in the overloads."""
    parameters = [
        parameter.replace(annotation=parameter.empty) for parameter in inspect.signature(function).parameters.values()
    ]
    text = f"{name}{inspect.Signature(parameters)}"
    return textwrap.fill(text, MAX_SIGNATURE_WIDTH, subsequent_indent=" " * (len(name) + 1))


def render_docstring(item: object, module: ModuleType) -> Iterator[str]:
    """A block for each paragraph, which is a doctest, a section such as `Args:`, or prose."""
    for paragraph in re.split(r"\n{2,}", inspect.getdoc(item) or ""):
        if section := re.fullmatch(r"(\w+):\n( .*)", paragraph, re.DOTALL):
            title, paragraph = section[1], textwrap.dedent(section[2])
            yield f"**{'Arguments' if title == 'Args' else title}**"
            if title in ("Args", "Raises"):
                yield render_entries(paragraph, module)
                continue
        if paragraph.lstrip().startswith(">>>"):
            yield f"```pycon\n{textwrap.dedent(paragraph)}\n```"
        else:
            yield render_prose(paragraph, module)


def render_entries(section: str, module: ModuleType) -> str:
    """A list from entries of the form `name, name: description`, whose later lines are indented."""
    lines = []
    for entry in re.split(r"\n(?=\S)", section):
        names, description = " ".join(entry.split()).split(": ", 1)
        quoted = ", ".join(f"`{name}`" for name in names.split(", "))
        lines.append(f"- {quoted}: {render_prose(description, module)}")
    return "\n".join(lines)


def render_prose(text: str, module: ModuleType) -> str:
    """Turns reStructuredText's ``literals`` into code, and its `references` into links."""

    def convert(match: re.Match[str]) -> str:
        return f"`{match['literal']}`" if match["literal"] else link(match["reference"], module)

    return re.sub(r"``(?P<literal>[^`]+)``|(?::\w+:)?`(?P<reference>[^`]+)`", convert, text)


def link(name: str, module: ModuleType) -> str:
    """A link to a name in the module, or to a qualified one. A name that is not on the page is plain code."""
    for target in (f"{module.__name__}.{name}", name):
        if target in PUBLIC_NAMES:
            return f"[`{name}`](#{target.replace('.', '').lower()})"
    return f"`{name}`"


if __name__ == "__main__":
    PAGE.write_text(render_page(), encoding="utf-8")
