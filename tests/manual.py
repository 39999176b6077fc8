"""The pages of the manual, and their code blocks sorted by the test that runs them."""

import re
import textwrap
from dataclasses import dataclass

from harness import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("**/*.md"))]
BLOCK = re.compile(
    r"^ *(?P<fence>```+|~~~+)(?P<language>.*)\n(?P<fenced>(?:.*\n)*?) *(?P=fence)"
    r"|(?<=\n\n)(?P<indented>(?:    .*\n)+)",
    re.M,
)


@dataclass(frozen=True)
class Block:
    page: str
    line: int
    language: str
    text: str

    def __str__(self):
        return f"{self.page}:{self.line}"

    @property
    def kind(self):
        """Whatever is not marked as text, nor taken by another test, falls to test_docs.py."""
        is_signatures = self.page == "functions" and re.fullmatch(r"(.* -> .*\n)+", self.text)
        if self.language == "text" or is_signatures:
            return "shown"
        if self.language == "python" and "esqlake.ray" in self.text:
            return "ray"  # on_ray.py
        if self.language == "python" and self.page == "python":
            return "package"  # test_python.py
        if self.language == "c" or re.search(r"^(\$ )?(cc|pip) ", self.text, re.M):
            return "installed"  # test_install.py
        return "general"


def blocks(kind):
    found = []
    for page in PAGES:
        content = page.read_text()
        for match in BLOCK.finditer(content):
            line = content.count("\n", 0, match.start()) + 1
            text = textwrap.dedent(match["fenced"] or match["indented"] or "")
            found.append(Block(page.stem, line, match["language"] or "", text))
    return [block for block in found if block.kind == kind]


def prose(page):
    return BLOCK.sub("", page.read_text())
