"""Java's regular expressions, which Tregex uses, rewritten for the `regex` package.

The two read most expressions alike. This rewrites the parts that they read differently, except
that `\\w`, `\\b` and `(?i)` cover all of Unicode here, since most languages need them to.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

import regex

from nld_dask.base.regexes import compile_bounded

# Version 1 has nested classes and flags that end with their group. Java does not fold ß to ss.
_DIALECT = "(?V1)(?-f)"
_POSIX = {  # What each class holds by default, and after (?U).
    "Lower": ("a-z", r"\p{Lowercase}"),
    "Upper": ("A-Z", r"\p{Uppercase}"),
    "Alpha": ("a-zA-Z", r"\p{Alphabetic}"),
    "Digit": ("0-9", r"\p{Nd}"),
    "Alnum": ("a-zA-Z0-9", r"\p{Alphabetic}\p{Nd}"),
    "Punct": (r"!-/:-@\[-`{-~", r"\p{P}"),
    "Graph": ("!-~", r"\p{Graph}"),
    "Print": (r"\x20-~", r"\p{Print}"),
    "Blank": (r"\x20\t", r"\p{Blank}"),
    "Cntrl": (r"\x00-\x1f\x7f", r"\p{Cc}"),
    "XDigit": ("0-9a-fA-F", r"\p{Nd}\p{Hex_Digit}"),
    "Space": (r"\x20\t-\r", r"\p{White_Space}"),
}
_PROPERTIES = {
    **{f"Is{name}": members for name, (_, members) in _POSIX.items()},
    "javaLowerCase": r"\p{Lowercase}",
    "javaUpperCase": r"\p{Uppercase}",
    "javaLetter": r"\p{L}",
    "javaDigit": r"\p{Nd}",
    "javaLetterOrDigit": r"\p{L}\p{Nd}",
    "javaAlphabetic": r"\p{Alphabetic}",
    "h": r"\t\p{Zs}\u180e",
    "v": r"\n-\r\x85\u2028\u2029",
}
_SHORTHANDS = {"d": "Digit", "s": "Space"}
_ESCAPE = re.compile(
    r"\\(?:Q(?P<quoted>.*?)(?:\\E|\Z)|[pP]\{(?P<property>[^}]*)\}|[pP][A-Z]|[dDsShHvV](?P<set>)"
    r"|x\{(?P<hex>0*(?:10|[0-9a-fA-F])?[0-9a-fA-F]{1,4})\}|0(?P<octal>[0-3]?[0-7]{1,2})"
    r"|u(?P<high>[dD][89abAB][0-9a-fA-F]{2})\\u(?P<low>[dD][c-fC-F][0-9a-fA-F]{2})"
    r"|c(?P<control>.)|k<(?P<name>\w+)>|N\{[^}]*\}|x..|u....|.)",
    re.DOTALL,
)
_FLAGS = re.compile(r"\(\?([idmsuxU]*)(?:-([idmsuxU]*))?([:)])")
_COMMENT = re.compile(r"\s+|#.*", re.ASCII)
_BRACKETED_POSIX = re.compile(r"\[:\^?[a-z]+:\]")


@lru_cache(maxsize=1024)
def compile_java(expression: str) -> regex.Pattern[str]:
    """Compile an expression. The position in a `regex.error` is one in the text as written."""
    parts = list(_Rewriter(expression).parts())
    try:
        return compile_bounded(_DIALECT + "".join(text for _, text in parts))
    except regex.error as error:
        origins = [0] * len(_DIALECT) + [at for at, text in parts for _ in text] + [len(expression)]
        raise regex.error(error.msg, expression, origins[error.pos or 0]) from None


def _literal(text: str) -> str:
    """Characters that stand for themselves, within a class or outside one."""
    return "".join(char if char.isalpha() else rf"\U{ord(char):08x}" for char in text)


class _Rewriter:
    def __init__(self, expression: str) -> None:
        self._text, self._at = expression, 0
        self._flags: list[set[str]] = [set()]
        """Those in force in each open group."""

    def parts(self) -> Iterator[tuple[int, str]]:
        """Where each part starts, and what it becomes."""
        while char := self._next_character():
            start = self._at
            if char == "\\":
                yield start, self._escape()
            elif char == "[":
                yield start, self._class()
            elif flags := self._take(_FLAGS):
                yield start, self._with_flags(flags[1], flags[2] or "", flags[3])
            else:
                if char == "(":
                    self._flags.append(self._flags[-1])
                elif char == ")" and len(self._flags) > 1:
                    self._flags.pop()
                self._at += 1
                yield start, char

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self._text, self._at):
            self._at = found.end()
        return found

    def _next_character(self) -> str:
        while "x" in self._flags[-1] and self._take(_COMMENT):
            pass
        return self._text[self._at : self._at + 1]

    def _fault(self, reason: str) -> regex.error:
        return regex.error(reason, self._text, self._at)

    def _with_flags(self, on: str, off: str, closing: str) -> str:
        if closing == ":":
            self._flags.append(self._flags[-1])
        self._flags[-1] = (self._flags[-1] | set(on)) - set(off)
        # No label or word has a line end, so only the flag for case is left to pass on.
        return f"(?{'i' if 'i' in self._flags[-1] else '-i'}{closing}"

    def _escape(self) -> str:
        if not (found := self._take(_ESCAPE)):
            raise self._fault("a backslash ends it")
        if found["quoted"] is not None:
            return _literal(found["quoted"])
        if found["property"] or found["set"] is not None:
            letter = found[0][1]
            name = found["property"] or _SHORTHANDS.get(letter.lower(), letter.lower())
            members = _POSIX[name]["U" in self._flags[-1]] if name in _POSIX else None
            if members := members or _PROPERTIES.get(name):
                return f"[{'^' * letter.isupper()}{members}]"
            return rf"\{letter}{{{name.removeprefix('Is')}}}"
        if found["hex"] or found["octal"]:
            return _literal(chr(int(found["hex"], 16) if found["hex"] else int(found["octal"], 8)))
        if found["high"]:
            return _literal(bytes.fromhex(found["high"] + found["low"]).decode("utf-16-be"))
        if found["control"]:
            return _literal(chr(ord(found["control"]) ^ 64))
        if found["name"]:
            return f"(?P={found['name']})"
        return r"\x1b" if found[0] == r"\e" else found[0]

    def _class(self) -> str:
        """A class, with those within it. `--`, `||` and `~~` are no operators in Java."""
        if _BRACKETED_POSIX.match(self._text, self._at):
            raise self._fault(r"Java has no classes such as [:alpha:]; write \p{Alpha} or \p{L}")
        self._at += 1
        is_negated = self._text.startswith("^", self._at)
        self._at += is_negated
        operands, may_start_range = [""], False
        while (char := self._next_character()) != "]" or operands == [""]:
            if not char:
                raise self._fault("a `[` is never closed")
            ahead = self._text[self._at + 1 : self._at + 2]
            if char == ahead == "&":
                self._at += 2
                operands.append("")
                may_start_range = False
            elif char == "-" and may_start_range and ahead not in "[]":
                self._at += 1
                operands[-1] += "-" + self._member()
                may_start_range = False
            else:
                operands[-1] += (member := self._member())
                may_start_range = not member.startswith(("[", r"\w", r"\W", r"\p", r"\P"))
        if not all(operands):
            raise self._fault("`&&` needs characters on both sides")
        self._at += 1
        return f"[{'^' * is_negated}{'&&'.join(operands)}]"

    def _member(self) -> str:
        if (char := self._next_character()) == "[":
            return self._class()
        if char == "\\":
            return self._escape()
        self._at += 1
        return _literal(char)
