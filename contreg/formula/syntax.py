"""A formula's text, cut into the pieces that patsy's parser and Python's can take.

Neither knows backticks or R's `.`, and both would take an odd column name for code. So the
operands are cut out here, and each parser sees placeholders.
"""

import re

TOKEN = re.compile(
    r"""`[^`]*` | "(?:\\.|[^"\\])*" | '(?:\\.|[^'\\])*'
    | (?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)? | \.?[^\W\d]\w*(?:\.\w+)*
    | %(?:in|/)?% | \*\* | [=!<>]= | &&? | \|\|? | \s+ | .""",
    re.VERBOSE,
)
OPENING, CLOSING = ("(", "[", "{"), (")", "]", "}")

# The operators between terms, in patsy's spelling. In R, `b %in% a` nests b in a.
_OPERATORS = {sign: sign for sign in ("+", "-", "*", "/", ":", "**")} | {"^": "**", "%in%": ":"}
SYMBOLS = {*_OPERATORS.values(), "(", ")"}


def unreadable(text: str, fault: str) -> ValueError:
    return ValueError(
        f"Cannot read {text[:200]!r}: {fault}. Join terms with +, put arithmetic inside I(), "
        "and a name that is a number or has spaces or signs in backticks."
    )


def sides(formula: str) -> tuple[str, str]:
    """Split a formula at its tilde."""
    if not isinstance(formula, str):
        raise TypeError(
            f'The formula must be text such as "y ~ .", not {type(formula).__name__}. '
            "It comes first, before the data."
        )
    tilde = next((token for token in TOKEN.finditer(formula) if token[0] == "~"), None)
    left = formula[: tilde.start()].strip() if tilde else ""
    right = formula[tilde.end() :].strip() if tilde else ""
    if not left or not right:
        raise ValueError(
            f'The formula {formula!r} needs a response, a ~ and predictors, as in "y ~ .".'
        )
    return left, right


def pieces(text: str) -> list[str]:
    """Return the operators, the grouping brackets, and the whole text of each operand.

    Examples
    --------
    >>> pieces("(`a + b` + log(x + 1))^2")
    ['(', '`a + b`', '+', 'log(x + 1)', ')', '**', '2']
    """
    found, operand, depth = [], "", 0
    for token in TOKEN.findall(text):
        groups = token == ")" or (token == "(" and not operand)
        if depth == 0 and (groups or token in _OPERATORS):
            found += [operand.strip(), _OPERATORS.get(token, token)]
            operand = ""
        elif operand or not token.isspace():
            operand += token
            depth += (token in OPENING) - (token in CLOSING)
    if depth or found.count("(") != found.count(")"):
        raise unreadable(text, "its brackets do not match")
    return [piece for piece in (*found, operand.strip()) if piece]


def bound_columns(text: str) -> list[str]:
    """Return the arguments of cbind(...), or any other text alone."""
    if not re.match(r"cbind\s*\(", text) or len(pieces(text)) > 1 or not text.endswith(")"):
        return [text]
    parts, depth = [""], 0
    for token in TOKEN.findall(text[text.index("(") + 1 : -1]):
        depth += (token in OPENING) - (token in CLOSING)
        if token == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += token
    return [part.strip() for part in parts]


def label_of(text: str) -> str:
    """Return an operand as it was typed, without backticks and line breaks."""
    tokens = (" " if token.isspace() else token for token in TOKEN.findall(text))
    return "".join(token[1:-1] if token[0] == "`" else token for token in tokens)
