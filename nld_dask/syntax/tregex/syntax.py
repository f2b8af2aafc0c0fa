"""The text of a pattern, read into nodes and the conditions that relate them."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias

import regex

from nld_dask.base.errors import NldError
from nld_dask.syntax.tregex.java import compile_java
from nld_dask.syntax.tregex.relations import CHAINS, NUMBERED, RELATIONS

LONGEST_PATTERN, DEEPEST_NESTING = 20_000, 50
_CONTEXT = 30


class Description(NamedTuple):
    """The labels or words that a node may have. With no names and no expressions, it takes any."""

    names: tuple[str, ...] = ()
    expressions: tuple[str, ...] = ()
    negated: bool = False
    basic: bool = False
    """True after `@`, which looks at a label without its function tags or its subtype."""


class Mention(NamedTuple):
    """A place where a pattern gives a name to a node or a string, or refers back to one."""

    name: str
    sign: str
    """`=` for the node itself, `~` for its label, and `%` for a group of its expression."""
    position: int
    declares: bool = False
    group: int = 0

    @property
    def variable(self) -> str:
        return ("%" if self.sign == "%" else "=") + self.name


@dataclass(frozen=True)
class PatternNode:
    description: Description
    position: int
    mentions: tuple[Mention, ...] = ()
    conditions: tuple["Condition", ...] = ()


@dataclass(frozen=True)
class Related:
    """Some node in this relation to the one at hand fits `node`."""

    relation: str
    node: PatternNode
    number: int = 0
    """Which child or word a numbered relation means. The last is -1."""
    through: Description | None = None
    """What the nodes between must be, in a chain such as `<+(VP)`."""


@dataclass(frozen=True)
class AllOf:
    parts: tuple["Condition", ...]


@dataclass(frozen=True)
class AnyOf:
    parts: tuple["Condition", ...]


@dataclass(frozen=True)
class Not:
    part: "Condition"


Condition: TypeAlias = Related | AllOf | AnyOf | Not


def relations_in(condition: Condition) -> Iterator[Related]:
    """Every relation within a condition, at any depth."""
    if isinstance(condition, Related):
        yield condition
        yield from relations_in(AllOf(condition.node.conditions))
    elif isinstance(condition, Not):
        yield from relations_in(condition.part)
    else:
        for part in condition.parts:
            yield from relations_in(part)


def fault(text: str, position: int, reason: str) -> NldError:
    """An error that points at a place in a pattern."""
    first, stop = max(position - _CONTEXT, 0), position + _CONTEXT
    shown = f"{'…' * (first > 0)}{text[first:position]}▶{text[position:stop]}"
    shown = " ".join(shown.split()) + "…" * (stop < len(text))
    return NldError(f"cannot read the pattern at character {position + 1} ({shown}): {reason}")


def parse(text: str) -> tuple[PatternNode, ...]:
    """The first node of each of a pattern's alternatives. Most patterns have one."""
    if not text.strip():
        raise NldError("the pattern is empty")
    if len(text) > LONGEST_PATTERN:
        raise NldError(f"the pattern has more than {LONGEST_PATTERN:,} characters")
    return _PatternReader(text).pattern()


def _one_of(signs: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(signs, key=len, reverse=True)))


_RELATION = _one_of(RELATIONS)
_STARTS_CONDITION = rf"[\s!?(\[]*(?:{_RELATION})"
_LETTER = r"[^\s()/|@!#%&=?\[\]><~.,$:;{}]"
# Beyond Tregex, a name may be `obl:tmod`, or `PRP$` where no node follows to be its sister.
_NAME = rf"{_LETTER}+(?::[a-z]{_LETTER}*)*(?:\$(?=\s*(?:$|[)\]|&;}}])|\s{_STARTS_CONDITION}))?"
_EXPRESSION = r"/((?:\\.|[^/\\])*)/"
_VARIABLE = r"\w+"
_ANY, _ROOT = "__", "_ROOT_"


class _PatternReader:
    """Recursive descent, with a method for each rule of the grammar."""

    def __init__(self, text: str) -> None:
        self._text, self._at, self._depth = text, 0, 0

    def pattern(self) -> tuple[PatternNode, ...]:
        nodes = [self._node_with_conditions()]
        while self._take(r"\|\|?"):
            nodes.append(self._node_with_conditions())
        if self._peek(r"[)\]}]"):
            raise self._fault("this bracket closes nothing")
        if not self._peek(r"\Z"):
            raise self._no_relation()
        return tuple(nodes)

    def _node_with_conditions(self) -> PatternNode:
        node = self._node()
        if not self._peek(_STARTS_CONDITION):
            return node
        return replace(node, conditions=(*node.conditions, self._any_of()))

    def _node(self) -> PatternNode:
        if opening := self._open(r"\("):
            node = self._node_with_conditions()
            self._close(")", opening)
            return node
        position = self._at
        if found := self._take(rf"([=~])({_VARIABLE})"):
            node = PatternNode(Description(), position, (Mention(found[2], found[1], position),))
            if found[1] == "=":
                return node
        elif self._take(rf"{_ROOT}(?!{_LETTER})"):
            has_parent = Related(">", PatternNode(Description(), position))
            node = PatternNode(Description(), position, conditions=(Not(has_parent),))
        else:
            description = self._description()
            node = PatternNode(description, position, tuple(self._groups(description)))
        if found := self._take(rf"=\s*({_VARIABLE})"):
            name = Mention(found[1], "=", found.start(), declares=True)
            return replace(node, mentions=(*node.mentions, name))
        return node

    def _description(self) -> Description:
        negated, basic = bool(self._take("!")), bool(self._take("@"))
        names, expressions = [], []
        while True:
            if found := self._take(_EXPRESSION):
                expressions.append(self._checked(found))
            elif found := self._take(_NAME):
                names.append(found[0])
            else:
                raise self._no_node()
            if not self._take(rf"\|(?=\s*(?:/|{_LETTER}))"):
                break
            if self._text[self._at - 2].isspace():
                # Tregex would start a second pattern here, which is seldom what was meant.
                self._at -= 1
                raise self._fault(
                    "for either label, write no spaces, as in NN|NNS; "
                    "for either pattern, bracket each, as in (NP < DT) | (VP < MD)"
                )
        if _ANY in names:
            return Description(negated=negated)
        return Description(tuple(names), tuple(expressions), negated, basic)

    def _checked(self, expression: re.Match[str]) -> str:
        try:
            compile_java(expression[1])
        except regex.error as error:
            self._at = expression.start(1) + (error.pos or 0)
            raise self._fault(f"in a regular expression, {error.msg}") from None
        except RecursionError:
            self._at = expression.start()
            raise self._fault("this regular expression is too large") from None
        return expression[1]

    def _groups(self, description: Description) -> Iterator[Mention]:
        while found := self._peek(rf"#(\d{{1,9}})%({_VARIABLE})"):
            if description.names or description.negated or len(description.expressions) != 1:
                raise self._fault("only a single regular expression has groups to name")
            if int(found[1]) > compile_java(description.expressions[0]).groups:
                raise self._fault(f"the regular expression has no group {found[1]}")
            self._at = found.end()
            yield Mention(found[2], "%", found.start(), group=int(found[1]))

    def _any_of(self) -> Condition:
        parts = [self._all_of()]
        while self._take(rf"\|\|?(?={_STARTS_CONDITION})"):
            parts.append(self._all_of())
        return AnyOf(tuple(parts)) if len(parts) > 1 else parts[0]

    def _all_of(self) -> Condition:
        parts = [self._condition()]
        while self._take("&") or self._peek(_STARTS_CONDITION):
            parts.append(self._condition())
        return AllOf(tuple(parts)) if len(parts) > 1 else parts[0]

    def _condition(self) -> Condition:
        prefix = self._take("[!?]")
        if opening := self._open(r"[\[(]"):
            condition = self._any_of()
            self._close("]" if opening[0] == "[" else ")", opening)
        else:
            condition = self._relation()
        if prefix is None:
            return condition
        return Not(condition) if prefix[0] == "!" else AnyOf((condition, AllOf(())))

    def _relation(self) -> Condition:
        if self._take(r"<\.\.\."):
            return self._children()
        if found := self._take(rf"({_one_of(CHAINS)})\s*\("):
            through = self._description()
            if not self._take(r"\)"):
                raise self._fault("a chain takes only labels, as in <+(VP|S), and then a `)`")
            return Related(found[1], self._node(), through=through)
        if found := self._peek(rf"({_one_of(NUMBERED)})(-?\d{{1,9}})"):
            if not int(found[2]):
                raise self._fault("children and words are counted from 1, or back from -1")
            self._at = found.end()
            return Related(found[1], self._node(), int(found[2]))
        if found := self._take(_RELATION):
            return Related(found[0], self._node())
        raise self._no_relation()

    def _children(self) -> Condition:
        """`<... { A ; B }`, which lists all of a node's children."""
        if not (opening := self._open(r"\{")):
            raise self._fault("`<...` takes a list of children, as in NP <... { DT ; NN }")
        children = [self._node_with_conditions()]
        while self._take(";"):
            children.append(self._node_with_conditions())
        self._close("}", opening)
        one_more = Related("<", PatternNode(Description(), opening.start()), len(children) + 1)
        each = [Related("<", child, number) for number, child in enumerate(children, 1)]
        return AllOf((*each, Not(one_more)))

    def _open(self, bracket: str) -> re.Match[str] | None:
        if found := self._take(bracket):
            self._depth += 1
            if self._depth > DEEPEST_NESTING:
                raise self._fault(f"brackets are nested more than {DEEPEST_NESTING} deep")
        return found

    def _close(self, bracket: str, opening: re.Match[str]) -> None:
        self._depth -= 1
        if self._take(re.escape(bracket)):
            return
        if self._peek(r"\Z"):
            self._at = opening.start()
            raise self._fault("this bracket is never closed")
        if self._peek(r"[)\]}]"):
            raise self._fault(f"expected `{bracket}`")
        raise self._no_relation()

    def _no_node(self) -> NldError:
        if self._peek("/"):
            return self._fault("this regular expression has no closing `/`")
        if self._peek(r"\("):
            return self._fault("`!` and `@` go before a label; to negate a relation, write `!<`")
        reason = "expected a label, a word, a /regular expression/ or __"
        if sign := self._peek(r"[.,:;?!$#%&]"):
            reason += f"; for the sign {sign[0]} itself, write /^{re.escape(sign[0])}$/"
        return self._fault(reason)

    def _no_relation(self) -> NldError:
        if self._peek("="):
            return self._fault("a name goes straight after a label, as in (NP=a < DT)")
        self._take(r"[|!?\[]+")
        return self._fault(
            "expected a relation, such as < (parent of), << (above) or $ (sister of)"
        )

    def _peek(self, expression: str) -> re.Match[str] | None:
        while self._text[self._at : self._at + 1].isspace():
            self._at += 1
        return re.compile(expression).match(self._text, self._at)

    def _take(self, expression: str) -> re.Match[str] | None:
        if found := self._peek(expression):
            self._at = found.end()
        return found

    def _fault(self, reason: str) -> NldError:
        return fault(self._text, self._at, reason)
