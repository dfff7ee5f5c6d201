"""An expression with R's spellings, as a tree from Python's parser.

Each column is replaced by a placeholder first. So a column may be called anything, and its name
is never taken for code.
"""

import ast
from collections.abc import Container
from keyword import iskeyword

from contreg.formula.syntax import CLOSING, OPENING, TOKEN, unreadable
from contreg.formula.table import Table

DOT, COLUMN = "_dot_", "_column_"

# Python lacks these. Each is written as `a @ "%%" @ b`, and `operands` reads it back.
R_OPERATORS = (":", "%%", "%/%", "%in%")

# As in R and DataFrame.query, & and | bind more loosely than comparisons.
_LOGIC = {"&": " and ", "&&": " and ", "|": " or ", "||": " or "}
_SPELLINGS = _LOGIC | {"^": "**", ".": DOT, "!": "(not "}
_FUNCTION_SPELLINGS = {"as.factor": "factor", "is.na": "is_na"}
_ENDS_A_NEGATION = {*_LOGIC, "and", "or", ",", *CLOSING}
_STRAY = {"#": "it has a #", "`": "a backtick has no partner"}

_SIGNS: dict[type, str] = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Mod: "%", ast.FloorDiv: "//",
    ast.MatMult: "@",
}  # fmt: skip
SUM, PRODUCT = ("+", "-"), ("*", "/", "%", "//", "@")


def parse(text: str, table: Table, functions: Container[str]) -> ast.expr:
    """Parse an expression. The names of `functions` are never columns where they are called."""
    tokens = TOKEN.findall(text)
    code: list[str] = []
    # R's ! may follow any operator, and Python's `not` may not. So it opens a bracket too.
    brackets: list[str] = ["("]
    for token, following in zip(tokens, _followers(tokens), strict=True):
        if token in _STRAY:
            raise unreadable(text, _STRAY[token])
        while token in _ENDS_A_NEGATION and brackets[-1] == "!":
            brackets.pop()
            code.append(")")
        if token in (*OPENING, "!"):
            brackets.append(token)
        elif token in CLOSING and len(brackets) > 1:
            brackets.pop()
        in_slice_or_dict = token == ":" and brackets[-1] in ("[", "{")
        code.append(token if in_slice_or_dict else _in_python(token, following, table, functions))
    code.append(")" * brackets.count("!"))
    try:
        return ast.parse("".join(code).strip(), mode="eval").body
    except SyntaxError as error:
        raise unreadable(text, error.msg) from None
    except MemoryError:  # How Python's parser says that its stack is full.
        raise unreadable(text, "it is nested too deeply") from None


def _followers(tokens: list[str]) -> list[str]:
    """Return for each token the next one that is not a space."""
    following, followers = "", []
    for token in reversed(tokens):
        followers.append(following)
        following = following if token.isspace() else token
    return followers[::-1]


def _in_python(token: str, following: str, table: Table, functions: Container[str]) -> str:
    if token[0] == "`":
        return f" {COLUMN}{table.locate([token[1:-1]])[0]} "
    if token.isspace():
        return " "
    if token in R_OPERATORS:
        return f" @ {token!r} @ "
    if not token[0].isidentifier():
        return _SPELLINGS.get(token, token)
    if following == "=":
        return token.replace(".", "_")  # A keyword such as na.rm.
    called = following == "("
    if called and (function := _FUNCTION_SPELLINGS.get(token, token)) in functions:
        return function
    # In a.b.mean(), the column is the longest start that is one: a.b, or else a.
    parts = token.split(".")
    for count in range(len(parts) - called, 0, -1):
        if (j := table.position.get(".".join(parts[:count]))) is not None:
            if not all(map(str.isidentifier, parts[count:])):
                raise table.no_such_column([token])
            return ".".join([f"{COLUMN}{j}", *parts[count:]])
    # Python would see only bad syntax in R's as.numeric(x).
    if called and len(parts) > 1 and iskeyword(parts[0]):
        raise ValueError(
            f"There is no function {token!r} for the formula to call. Compute the column "
            "beforehand, or use a function of your own."
        )
    return token


def sign_of(tree: ast.expr) -> str:
    """Return the operator of a sum or a product, or "" for any other expression."""
    return _SIGNS.get(type(tree.op), "") if isinstance(tree, ast.BinOp) else ""


def operands(tree: ast.expr, signs: tuple[str, ...]) -> list[tuple[str, ast.expr]]:
    """Return the operands of a SUM or a PRODUCT, each with the sign before it.

    This takes no recursion, so a sum may have thousands. The first sign is "".
    """
    backwards: list[tuple[str, ast.expr]] = []
    start = tree.col_offset  # A left operand that starts later is in brackets.
    while isinstance(tree, ast.BinOp) and sign_of(tree) in signs and tree.col_offset == start:
        sign, right, tree = sign_of(tree), tree.right, tree.left
        if sign == "@" and isinstance(tree, ast.BinOp) and sign_of(tree) == "@":
            marker = getattr(tree.right, "value", None)
            if marker in R_OPERATORS:
                sign, tree = str(marker), tree.left
        backwards.append((sign, right))
    return [("", tree), *reversed(backwards)]


def dotted(tree: ast.expr) -> str:
    """Return a dotted name such as np.log, or "" for any other expression."""
    if isinstance(tree, ast.Attribute):
        return (owner := dotted(tree.value)) and f"{owner}.{tree.attr}"
    return tree.id if isinstance(tree, ast.Name) else ""


def fingerprint(tree: ast.expr) -> str:
    """Return text that is the same for two spellings of one expression. `ast.dump` recurses."""
    parts: list[object] = []
    for node in ast.walk(tree):
        fields = [value for _, value in ast.iter_fields(node) if not isinstance(value, ast.AST)]
        parts += [type(node).__name__, *(len(f) if isinstance(f, list) else f for f in fields)]
    return repr(parts)
