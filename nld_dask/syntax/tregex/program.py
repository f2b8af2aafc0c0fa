"""A pattern compiled to the machine's instructions.

A part of a pattern that shares no name with the rest is asked only whether it holds, and never
twice for one node. So only back-references can make a search take more than quadratic time.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from nld_dask.base.arrays import Ints
from nld_dask.base.errors import NldError
from nld_dask.syntax.tregex import machine, relations
from nld_dask.syntax.tregex.machine import Instruction
from nld_dask.syntax.tregex.syntax import (
    AllOf,
    AnyOf,
    Condition,
    Description,
    Mention,
    Not,
    PatternNode,
    Related,
    fault,
    relations_in,
)


class Test(NamedTuple):
    """A description, with what its place in the pattern says of the nodes that it will meet."""

    description: Description
    position: int
    may_be_word: bool = True
    parent: int | None = None
    """The test that the node's parent has passed, if the pattern comes down from there."""


class Program(NamedTuple):
    code: Ints
    tests: list[Test]
    anchors: list[int]
    """The tests of the first nodes."""
    strings: list[tuple[Description | None, int]]
    """The expression and group of each string that is compared. With none, it is the label."""
    registers: int
    rows: int
    needs_heads: bool
    reported: int
    """The register of the node that stands for a match."""


def compile_pattern(
    text: str, alternatives: Sequence[PatternNode], name: str | None = None
) -> Program:
    return _Compiler(text, alternatives).program(name)


class _CompiledNode(NamedTuple):
    """A node of the pattern, as the code that follows it knows it."""

    register: int
    test: int | None


_TO_CHILD = ("<", "<,", "<-", "<`", "<:", "<#")
_MATCHED, _FAILED = 0, 1
"""The labels of a program's two ends."""


class _Compiler:
    """Emits a pattern's instructions.

    Each method that emits a part takes the labels to go to if it holds and if it does not.

    It returns the label to go to when something later fails: one that seeks another way for the
    part to hold, or `no` if no other way could change what follows.
    """

    def __init__(self, text: str, alternatives: Sequence[PatternNode]) -> None:
        self._text = text
        self._whole = AnyOf(tuple(Related("==", node) for node in alternatives))
        self._uses = _variables(self._whole)
        self._linked = {mention.name for mention in _mentions(self._whole) if mention.sign == "~"}
        self._code: list[Instruction] = []
        self._addresses = [machine.MATCHED, machine.FAILED]
        self._tests: list[Test] = []
        self._anchors: list[int] = []
        self._strings: list[tuple[Description | None, int]] = []
        self._variable_registers: dict[str, int] = {}
        self._registers, self._rows = 1, 0
        self._bound: set[str] = set()
        """The variables that have a value on every path to here."""
        self._partly_bound: set[str] = set()

    def program(self, name: str | None) -> Program:
        if name is not None:
            self._uses[f"={name}"] += 1  # As if it were mentioned after the pattern's end.
        self._condition(self._whole, _CompiledNode(0, None), _MATCHED, _FAILED)
        if name is not None and f"={name}" not in self._bound:
            raise NldError(
                f"not every match has a node named {name[:80]!r}, as `NN=noun` names one"
            )
        code = [
            step._replace(yes=self._addresses[step.yes], no=self._addresses[step.no])
            for step in self._code
        ]
        return Program(
            np.array(code, np.int64),
            self._tests,
            self._anchors,
            self._strings,
            self._registers,
            self._rows,
            any("#" in related.relation for related in relations_in(self._whole)),
            0 if name is None else self._variable_registers[f"={name}"],
        )

    def _condition(self, condition: Condition, at: _CompiledNode, yes: int, no: int) -> int:
        binds_for_later = bool(self._shared(condition) - self._bound)
        if isinstance(condition, Related):
            retry = self._related(condition, at, yes, no)
        elif isinstance(condition, AllOf):
            retry = self._all_of(condition.parts, at, yes, no)
        elif isinstance(condition, AnyOf):
            retry = self._any_of(condition.parts, at, yes, no, binds_for_later)
        else:
            outside = set(self._bound), set(self._partly_bound)
            self._condition(condition.part, at, no, yes)
            (self._bound, self._partly_bound), retry = outside, no
        return retry if binds_for_later else no

    def _all_of(self, parts: Sequence[Condition], at: _CompiledNode, yes: int, no: int) -> int:
        if not parts:
            self._code.append(Instruction(machine.JUMP, yes, no))
            return no
        # Parts that share no name go first, so that backtracking does not repeat them.
        *earlier, last = sorted(parts, key=lambda part: bool(self._shared(part)))
        for part in earlier:
            following = self._label()
            no = self._condition(part, at, following, no)
            self._place(following)
        return self._condition(last, at, yes, no)

    def _any_of(
        self, parts: Sequence[Condition], at: _CompiledNode, yes: int, no: int, resumable: bool
    ) -> int:
        before, partly_before = self._bound, self._partly_bound
        branch, bound, partly_bound = self._register(), [], set()
        for number, part in enumerate(parts, 1):
            self._bound, self._partly_bound = set(before), set(partly_before)
            held = self._label() if resumable else yes
            otherwise = no if number == len(parts) else self._label()
            retry = self._condition(part, at, held, otherwise)
            if resumable:
                self._place(held)
                self._code.append(Instruction(machine.NOTE_BRANCH, yes, retry, target=branch))
            if number < len(parts):
                self._place(otherwise)
            bound.append(self._bound)
            partly_bound |= self._bound | self._partly_bound
        self._bound = set.intersection(*bound)
        self._partly_bound = partly_bound - self._bound
        if not resumable:
            return no
        self._place(resume := self._label())
        self._code.append(Instruction(machine.RESUME_BRANCH, no, no, target=branch))
        return resume

    def _related(self, related: Related, at: _CompiledNode, yes: int, no: int) -> int:
        node, is_anchor = related.node, at.test is None
        is_to_child = related.relation in _TO_CHILD
        may_be_word = related.relation[0] not in ">$" and not _needs_kin(AllOf(node.conditions))
        test = Test(node.description, node.position, may_be_word, at.test if is_to_child else None)
        mentions = [
            mention
            for mention in node.mentions
            if not mention.declares or self._uses[mention.variable] > 1
        ]
        held = self._label() if mentions or node.conditions else yes
        if is_anchor and len(self._whole.parts) == 1:
            # The machine starts only at nodes that pass this test, so there is no walk to make.
            reached, retry = _CompiledNode(at.register, self._test(test)), no
            if held == yes:
                self._code.append(Instruction(machine.JUMP, yes, no))
        else:
            reached = _CompiledNode(self._register(), self._test(test))
            retry = self._walk(related, at, reached, held, no)
        if is_anchor:
            self._anchors.append(len(self._tests) - 1)
        if held == yes:
            return retry
        self._place(held)
        for mention in mentions:
            self._mention(mention, node, reached.register, retry)
        inner = AllOf(node.conditions)
        if is_anchor or is_to_child or not node.conditions or self._shared(inner):
            return self._condition(inner, reached, yes, retry)
        self._remembered(inner, reached, yes, retry)
        return retry

    def _walk(
        self, related: Related, at: _CompiledNode, reached: _CompiledNode, yes: int, no: int
    ) -> int:
        assert reached.test is not None
        number, row = related.number, 0
        if related.through is not None:
            first, following = relations.CHAINS[related.relation]
            is_in_text = related.relation[0] in ".,"
            number = self._test(Test(related.through, related.node.position, is_in_text))
            row = self._row()
        else:
            moves = relations.NUMBERED if number else relations.RELATIONS
            first, following = moves[related.relation]
        walk = Instruction(
            machine.WALK, yes, no, at.register, reached.register, reached.test, at.register,
            first, following, number, row,
        )  # fmt: skip
        self._code.append(walk)
        if following == relations.STOP:
            return no
        self._place(resume := self._label())
        self._code.append(walk._replace(start=reached.register, first_move=following))
        return resume

    def _remembered(self, condition: Condition, at: _CompiledNode, yes: int, no: int) -> None:
        """A condition on a node that several walks may reach, worked out the first time only."""
        row, held, failed = self._row(), self._label(), self._label()
        self._code.append(Instruction(machine.RECALL, yes, no, at.register, row=row))
        self._condition(condition, at, held, failed)
        for label, result, following in (held, 1, yes), (failed, 0, no):
            self._place(label)
            self._code.append(
                Instruction(machine.REMEMBER, following, no, at.register, number=result, row=row)
            )

    def _mention(self, mention: Mention, node: PatternNode, register: int, no: int) -> None:
        is_bound = mention.variable in self._bound
        if mention.variable in self._partly_bound:
            reason = f"{mention.name!r} is named in only some of the alternatives before this"
        elif mention.declares and is_bound:
            reason = f"{mention.name!r} names another node; to mean that one, write ={mention.name}"
        elif not (is_bound or mention.declares or mention.sign == "%"):
            reason = f"no node before this, outside a negation, is named {mention.name!r}"
        else:
            reason = ""
        if reason:
            raise fault(self._text, mention.position, reason)
        self._bound.add(mention.variable)
        also_linked = mention.declares and mention.name in self._linked
        for sign in mention.sign + "~" * also_linked:
            table = machine.NODE_ITSELF if sign == "=" else len(self._strings)
            if sign != "=":
                self._strings.append((node.description if sign == "%" else None, mention.group))
            target = self._variable_registers.setdefault(sign + mention.name, self._register())
            operation, following = machine.COMPARE if is_bound else machine.BIND, self._label()
            self._code.append(Instruction(operation, following, no, register, target, table))
            self._place(following)

    def _shared(self, condition: Condition) -> set[str]:
        """The variables that are mentioned both within a condition and outside it."""
        if not self._uses:
            return set()
        return {name for name, uses in _variables(condition).items() if uses < self._uses[name]}

    def _label(self) -> int:
        self._addresses.append(machine.FAILED)
        return len(self._addresses) - 1

    def _place(self, label: int) -> None:
        self._addresses[label] = len(self._code)

    def _test(self, test: Test) -> int:
        self._tests.append(test)
        return len(self._tests) - 1

    def _register(self) -> int:
        self._registers += 1
        return self._registers - 1

    def _row(self) -> int:
        self._rows += 1
        return self._rows - 1


def _mentions(condition: Condition) -> Iterable[Mention]:
    return (mention for related in relations_in(condition) for mention in related.node.mentions)


def _variables(condition: Condition) -> Counter[str]:
    return Counter(mention.variable for mention in _mentions(condition))


def _needs_kin(condition: Condition) -> bool:
    """True if only a node with a child or a sister can meet the condition, as no word can."""
    if isinstance(condition, Related):
        return condition.relation[0] in "<$" and condition.relation != "<="
    if isinstance(condition, Not):
        return False
    return (any if isinstance(condition, AllOf) else all)(map(_needs_kin, condition.parts))
