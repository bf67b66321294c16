"""Compiles each installed header alone, with only the include paths that its library gives users.

usage: check_headers.py BUILD_DIRECTORY PATTERN JOBS
"""

import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

COMPILER = ["clang++-19", "-std=c++23", "-Wall", "-Wextra", "-Werror"]
COMPILER += ["-Wno-missing-field-initializers"]
INCLUDE = re.compile(r"^#include <(.+)>", re.MULTILINE)
# Most of the time goes into these. A header gets one precompiled only if it includes it anyway.
SLOW_HEADERS = ["davit/core/task.hpp", "gmock/gmock.h"]


def included_by(header: Path, paths: list[Path], seen: set[str]) -> set[str]:
    for name in set(INCLUDE.findall(header.read_text(encoding="utf-8"))) - seen:
        seen.add(name)
        for path in paths:
            if name.startswith("davit/") and (path / name).is_file():
                included_by(path / name, paths, seen)
    return seen


def compile_text(text: str, paths: list[Path], options: list[str]) -> str:
    """Gives the errors."""
    command = COMPILER + [f"-I{path}" for path in paths] + options + ["-"]
    done = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    return "" if done.returncode == 0 else done.stderr or f"{command[0]} failed on {text}"


def main(build: Path, pattern: str, jobs: int) -> int:
    headers = {}
    for line in (build / "include-paths.txt").read_text(encoding="utf-8").splitlines():
        own, *paths = (Path(path) for path in line.split(";") if path and path != "/usr/include")
        for header in own.rglob("*.hpp"):
            if re.search(pattern, str(header)):
                headers[header] = paths

    options = {header: ["-xc++", "-fsyntax-only"] for header in headers}
    precompiled = {}
    for header, paths in headers.items():
        included = included_by(header, paths, set())
        slow = tuple(name for name in SLOW_HEADERS if name in included)
        if slow and slow not in precompiled:
            precompiled[slow] = str(build / f"headers-{len(precompiled)}.pch")
            text = "".join(f"#include <{name}>\n" for name in slow)
            making = ["-xc++-header", "-fpch-instantiate-templates", "-o", precompiled[slow]]
            if errors := compile_text(text, paths, making):
                print(f"{header}: {errors}")
                return 1
        if slow:
            options[header] += ["-include-pch", precompiled[slow]]

    def check(header: Path) -> str:
        return compile_text(f'#include "{header}"\n', headers[header], options[header])

    with ThreadPoolExecutor(jobs) as pool:
        failures = [errors for errors in pool.map(check, headers) if errors]
    print(*failures, f"{len(headers) - len(failures)} of {len(headers)} headers compile alone")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3])))
