"""The scripts and styles that draw trees in a browser, and how they are put into a page."""

import base64
import hashlib
import re
from pathlib import Path

_STYLE_IMPORT = re.compile(r'^@import "(.+)";\n', re.MULTILINE)
_SCRIPT_IMPORT = re.compile(r'^import (\{[^}]*\}) from "(.+)";$', re.MULTILINE)
_EXPORTED = re.compile(
    r"^export (?:const|class|(?:async )?function\*?) (\w+|\{[^}]*\})", re.MULTILINE
)
_EXPORT_KEYWORD = re.compile(r"^export ", re.MULTILINE)


def page_parts(page: Path, *, calls_server: bool = False) -> dict[str, str]:
    """The `style`, `script` and `policy` of the template NAME.html, from NAME.css and NAME.js.

    The content security policy lets nothing else run or load.
    """
    style = _bundle_style(page.with_suffix(".css"))
    script = _bundle_script(page.with_suffix(".js"))
    policy = (
        f"default-src 'none'; style-src '{_hash(style)}'; script-src '{_hash(script)}'; "
        "img-src data:; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    )
    if calls_server:
        policy += "; connect-src 'self'"
    return {"style": style, "script": script, "policy": policy}


def _bundle_style(path: Path) -> str:
    text = path.read_text("utf-8")
    return _STYLE_IMPORT.sub(lambda found: _bundle_style(path.parent / found[1]), text)


def _bundle_script(main: Path) -> str:
    """A page opened from a file cannot import modules, so each becomes a function call.

    Modules may import only by name, and not in a circle.
    """
    numbers: dict[Path, int] = {}
    modules: list[str] = []

    def add(path: Path) -> int:
        def link(found: re.Match[str]) -> str:
            names, imported = found[1].replace(" as ", ": "), (path.parent / found[2]).resolve()
            return f"const {names} = module{add(imported)};"

        if path not in numbers:
            text = _SCRIPT_IMPORT.sub(link, path.read_text("utf-8"))
            exports = ", ".join(name.strip("{ ,\n}") for name in _EXPORTED.findall(text))
            body = _EXPORT_KEYWORD.sub("", text) + f"return {{ {exports} }};"
            numbers[path] = len(modules)
            modules.append(f"const module{numbers[path]} = (() => {{\n{body}\n}})();\n")
        return numbers[path]

    add(main)
    return "".join(modules)


def _hash(text: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
