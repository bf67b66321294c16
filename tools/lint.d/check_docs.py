"""Checks that C++ shown in Markdown files is a piece of a compiled file, and that links lead somewhere."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

CPP_BLOCK = re.compile(r"(?:<!-- from: (\S+) -->\n)?```(?:cpp|c\+\+)\n(.*?)```", re.DOTALL)
LOCAL_LINK = re.compile(r"\]\((?![a-z]+:|#)([^)#\s]+)[^)\s]*\)")
FENCED = re.compile(r"```.*?```", re.DOTALL)


def without_layout(code: str) -> str:
    return "".join(code.split())


def faults_in(page: Path) -> Iterator[str]:
    text = page.read_text(encoding="utf-8")
    for block in CPP_BLOCK.finditer(text):
        place = f"{page}:{text.count(chr(10), 0, block.start()) + 1}"
        source, code = block.groups()
        if source is None:
            yield f"{place}: name the compiled file on the line before: <!-- from: PATH -->"
        elif not Path(source).is_file():
            yield f"{place}: there is no {source}"
        elif without_layout(code) not in without_layout(Path(source).read_text(encoding="utf-8")):
            yield f"{place}: this code is not in {source}"
    for target in LOCAL_LINK.findall(FENCED.sub("", text)):
        if not (page.parent / target).exists():
            yield f"{page}: the link to {target} leads nowhere"


def main(pages: list[str]) -> int:
    faults = [fault for page in pages for fault in faults_in(Path(page))]
    for fault in faults:
        print(fault)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
