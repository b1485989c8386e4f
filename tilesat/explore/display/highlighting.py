"""Colours for MLIR, terms and assembly. Pygments has a lexer for none of them."""

from functools import cache
from typing import Any

from tilesat.explore.optional import need

_TOKENS = {
    r"(//|; ).*": "Comment",
    r'"[^"\n]*"': "String",
    r"\b((?:[su]{1,2}|b?f)(?:mop[as]|mmla|dot)(?:_\dway)?|za\d*[hv]?\.[bhsdq])\b": "Generic.Strong",
    r"%[\w$.#-]*[\w$]": "Name.Variable",
    r"\b(vector|memref)<[^>\n]*>": "Keyword.Type",
    r"(?<=^    )[a-z]\w*(\.\w\w)?(?=  |$)": "Keyword",
    r"\b[a-z_]{3,}(\.[a-z_]\w*)+|\b[a-z_][\w.]*(?=\()|(?<== )[a-z_][\w.]+": "Keyword",
    r"\w+|.|\n": "Text",
}
_COLOURS = {
    "Comment": "#6a737d",
    "String": "#0a6640",
    "Generic.Strong": "bold #c2410c",
    "Name.Variable": "#0550ae",
    "Keyword.Type": "#57606a",
    "Keyword": "#7a2fb8",
}


@cache
def _tools() -> tuple[Any, Any]:
    token = need("pygments.token").string_to_tokentype
    rules = {"root": [(pattern, token(kind)) for pattern, kind in _TOKENS.items()]}
    lexer = type("Lexer", (need("pygments.lexer").RegexLexer,), {"tokens": rules})
    styles = {token(kind): colour for kind, colour in _COLOURS.items()}
    style = type("Style", (need("pygments.style").Style,), {"styles": styles})
    return lexer(), need("pygments.formatters.html").HtmlFormatter(style=style, noclasses=True, nowrap=True)


def highlighted(code: str) -> str:
    """Escaped HTML. Its colours are inline, since Jupyter drops the style sheets of a saved notebook."""
    return str(need("pygments").highlight(code, *_tools())).removesuffix("\n")
