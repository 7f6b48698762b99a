"""The manual's pages, as blocks, tables, headings and links."""

import re
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

ROOT = Path(__file__).parents[2]
PAGES = ["README.md", *sorted(f"docs/{page.name}" for page in ROOT.glob("docs/*.md"))]


@dataclass(frozen=True)
class Block:
    """A fenced block, the `output` shown after it, and the `excuse` for not running it."""

    place: str
    language: str
    text: str
    output: str | None
    excuse: str | None

    @property
    def file(self):
        """The file that its first line names, as in ``# study.toml``."""
        named = re.match(r"# ([\w/]+\.\w+)\n", self.text)
        return named and named[1]

    @property
    def commands(self):
        return self.text.replace("\\\n", "").splitlines()


def tree(page):
    text = (ROOT / page).read_text(encoding="utf-8")
    return SyntaxTreeNode(MarkdownIt().enable("table").parse(text))


def blocks(page):
    for node in tree(page).walk():
        before, after = node.previous_sibling, node.next_sibling
        if node.type != "fence" or (_is_fence(before) and node.info == "text"):
            continue
        comment = before.content if before and before.type == "html_block" else ""
        excuse = re.match(r"<!-- not run: (.+) -->", comment)
        output = after.content if _is_fence(after) and after.info == "text" else None
        place = f"{page}:{node.map[0] + 1}"
        yield Block(place, node.info, node.content, output, excuse and excuse[1])


def _is_fence(node):
    return node is not None and node.type == "fence"


def anchors(page):
    """The headings, as GitHub spells them in links."""
    titles = (_text(node) for node in tree(page).children if node.type == "heading")
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def links(page):
    linking = (node for node in tree(page).walk() if node.type in ("link", "image"))
    return [node.attrs.get("href") or node.attrs["src"] for node in linking]


def rows(page, heading=None):
    """The cells of the page's tables, or of those between `heading` and the next heading."""
    nodes = tree(page).children
    starts = [place for place, node in enumerate(nodes) if node.type == "heading"]
    sections = {_text(nodes[a]): nodes[a:b] for a, b in pairwise([*starts, len(nodes)])}
    tables = (node for node in (sections[heading] if heading else nodes) if node.type == "table")
    return [list(map(_text, row.children)) for table in tables for row in table[1].children]


def _text(node):
    return node.children[0].content
