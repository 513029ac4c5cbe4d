"""Walks an OpenQASM 3 program and collects its gates."""

from collections import ChainMap
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import count
from math import prod
from typing import Any

from openqasm3 import ast

from qkcore.circuit import Circuit, Expr
from qkcore.circuit.expr import constant
from qkcore.circuit.limits import MAX_QUBITS
from qkcore.errors import InputError, check_count, unknown
from qkcore.interop.qasm.assembly import Assembly
from qkcore.interop.qasm.library import LIBRARY, Definition
from qkcore.interop.qasm.modifiers import Step, check_steps, controlled, inverse, power
from qkcore.interop.qasm.syntax import MAX_NESTING, nested_too_deeply, refusal
from qkcore.interop.qasm.values import CONSTANTS, Qubit, Scope, Value

_KNOWN_INCLUDES = ("stdgates.inc", "qelib1.inc", "braket_gates.inc")
_REAL = ast.FloatType | ast.AngleType
_WHOLE = ast.IntType | ast.UintType

Names = ChainMap[str, Value]


class _LineError(Exception):
    """Carries an error out of nested statements, with the line of the innermost one."""


class Reader:
    def __init__(self, symbol: Callable[[str], Expr]) -> None:
        self.symbol = symbol
        self.assembly = Assembly()
        self.globals: Names = ChainMap({}, dict(CONSTANTS))
        self.definitions = ChainMap({}, LIBRARY)
        self.n_declared = 0
        self.used: set[int] = set()
        self.depth = 0

    def read(self, program: ast.Program) -> Circuit:
        try:
            self._block(program.statements, self.globals, self._emit)
        except _LineError as located:
            line, error = located.args
            raise type(error)(f"OpenQASM line {line}: {error}") from None
        physical = sorted(q for q in self.used | self.assembly.measured if q >= MAX_QUBITS)
        if physical and self.n_declared:
            raise InputError(
                "The program mixes physical qubits, such as $0, with declared ones. Use one kind."
            )
        return self.assembly.circuit(physical or range(self.n_declared))

    def _emit(self, steps: Sequence[Step]) -> None:
        self.used.update(q for step in steps for q in getattr(step, "qubits", ()))
        self.assembly.add(steps)

    def _block(self, statements: Iterable[Any], names: Names, emit: Callable[[list[Step]], None]) -> None:
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise nested_too_deeply()
        self.assembly.spend(0.25)
        for statement in statements:
            try:
                self._statement(statement, names, emit)
            except InputError as error:
                raise _LineError(statement.span.start_line, error) from None
        self.depth -= 1

    def _statement(self, node: Any, names: Names, emit: Callable[[list[Step]], None]) -> None:
        self.assembly.spend(0.25)
        scope = Scope(names, self.assembly.spend)
        match node:
            case ast.QuantumGate(name=ast.Identifier(name=name)):
                emit(self._call(name, node.modifiers, node.arguments, node.qubits, scope))
            case ast.QuantumPhase():
                emit(self._call("gphase", node.modifiers, [node.argument], node.qubits, scope))
            case ast.QuantumGateDefinition(name=ast.Identifier(name=name)):
                if name in self.definitions.maps[0]:
                    raise InputError(f"The gate {name!r} is defined twice. Rename one.")
                body = partial(self._expand, node)
                self.definitions[name] = Definition(len(node.qubits), len(node.arguments), body)
            case ast.ForInLoop(identifier=ast.Identifier(name=name)):
                items = scope.items(node.set_declaration)
                check_steps(len(items))
                for item in items:
                    counter = (
                        constant(item) if isinstance(node.type, _REAL) and isinstance(item, int) else item
                    )
                    self._block(node.block, names.new_child({name: counter}), emit)
            case ast.Box(body=statements) | ast.CompoundStatement(statements=statements):
                self._block(statements, names.new_child(), emit)
            case (
                ast.QuantumMeasurementStatement(measure=ast.QuantumMeasurement(qubit=operand))
                | ast.ClassicalDeclaration(init_expression=ast.QuantumMeasurement(qubit=operand))
            ):
                self.assembly.measure(self._indices(scope.qubits(operand)))
            case ast.QuantumReset() if self.used.isdisjoint(self._indices(scope.qubits(node.qubits))):
                pass
            case ast.Include(filename=filename) if filename not in _KNOWN_INCLUDES:
                raise refusal(node, "Files are never opened, so paste its definitions into the text.")
            case ast.Pragma(command=command) if command.startswith(("braket result", "braket verbatim")):
                pass
            case ast.Include() | ast.QuantumBarrier():
                pass
            case (
                ast.ClassicalDeclaration(type=ast.BitType())
                | ast.IODeclaration(io_identifier=ast.IOKeyword.output)
            ):
                pass
            case _:
                name, value = self._declaration(node, scope)
                if name in names.maps[0]:
                    raise InputError(f"{name!r} is declared twice. Rename one.")
                names[name] = value

    def _declaration(self, node: Any, scope: Scope) -> tuple[str, Value]:
        match node:
            case ast.QubitDeclaration(qubit=ast.Identifier(name=name), size=size):
                width = 1 if size is None else check_count(f"The size of {name}", scope.integer(size))
                first = self.n_declared
                self.n_declared = check_count("The number of qubits", first + width, 1, MAX_QUBITS)
                return name, Qubit(first) if size is None else [Qubit(q) for q in range(first, first + width)]
            case ast.AliasStatement(target=ast.Identifier(name=name)):
                return name, scope.qubits(node.value)
            case ast.IODeclaration(identifier=ast.Identifier(name=name), type=kind):
                if not isinstance(getattr(kind, "base_type", kind), _REAL) or isinstance(
                    kind, ast.ComplexType
                ):
                    raise refusal(node, "Inputs must be floats, angles or arrays of them.")
                shape = [
                    check_count(f"The size of {name}", scope.integer(n))
                    for n in getattr(kind, "dimensions", ())
                ]
                self.assembly.spend(prod(shape))
                return name, self._inputs(name, shape, count()) if shape else self.symbol(name)
            case ast.ConstantDeclaration() | ast.ClassicalDeclaration() if node.init_expression is not None:
                return node.identifier.name, _initial(node.type, node.init_expression, scope)
        raise refusal(node, "A feature map is a fixed list of gates. Remove it, or unroll it into gates.")

    def _inputs(self, name: str, shape: Sequence[int], positions: Any) -> list[Any]:
        """An array of symbols, numbered row by row."""
        if len(shape) > 1:
            return [self._inputs(name, shape[1:], positions) for _ in range(shape[0])]
        return [self.symbol(f"{name}[{next(positions)}]") for _ in range(shape[0])]

    def _indices(self, operand: Qubit | list[Qubit]) -> list[int]:
        qubits = operand if isinstance(operand, list) else [operand]
        self.assembly.spend(len(qubits) / 10)
        return [qubit.index for qubit in qubits]

    def _call(self, name: str, modifiers: Any, arguments: Any, operands: Any, scope: Scope) -> list[Step]:
        if name not in self.definitions:
            raise unknown("gate", name, self.definitions)
        definition, angles = self.definitions[name], [scope.angle(argument) for argument in arguments]
        widths = [_control_count(modifier, scope) for modifier in modifiers]
        n_controls = sum(widths)
        enough = len(operands) == n_controls + definition.n_qubits or (
            name == "gphase" and len(operands) > n_controls
        )
        if not enough or len(angles) != definition.n_angles:
            raise InputError(
                f"{name} takes {definition.n_angles} angle(s) and {n_controls + definition.n_qubits} "
                f"qubit(s) here, but got {len(angles)} and {len(operands)}."
            )
        result: list[Step] = []
        for qubits in _broadcast(name, [scope.qubits(operand) for operand in operands]):
            steps, end = definition.steps(qubits[n_controls:][: definition.n_qubits], angles), n_controls
            for modifier, width in zip(reversed(modifiers), reversed(widths), strict=True):
                steps = _modified(steps, modifier, qubits[end - width : end], name, scope)
                self.assembly.spend(len(steps) / 2)
                end -= width
            self.assembly.spend(len(steps) / 4)
            result += steps
        return result

    def _expand(self, node: ast.QuantumGateDefinition, *values: Any) -> list[Step]:
        n = len(node.qubits)
        formal = [identifier.name for identifier in (*node.qubits, *node.arguments)]
        actual = [*map(Qubit, values[:n]), *values[n:]]
        steps: list[Step] = []
        self._block(node.body, self.globals.new_child(dict(zip(formal, actual, strict=True))), steps.extend)
        return steps


def _initial(kind: Any, node: Any, scope: Scope) -> Value:
    if isinstance(kind, ast.ArrayType) and isinstance(node, ast.ArrayLiteral):
        return [
            _initial(kind if isinstance(v, ast.ArrayLiteral) else kind.base_type, v, scope)
            for v in node.values
        ]
    if isinstance(kind, _WHOLE):
        return scope.integer(node)
    if isinstance(kind, _REAL):
        return scope.angle(node)
    raise refusal(kind, "Variables must be integers, floats, angles or arrays of them.")


def _control_count(modifier: ast.QuantumGateModifier, scope: Scope) -> int:
    if "ctrl" not in modifier.modifier.name:
        return 0
    return 1 if modifier.argument is None else check_count("ctrl's count", scope.integer(modifier.argument))


def _modified(steps: list[Step], modifier: Any, controls: list[int], name: str, scope: Scope) -> list[Step]:
    kind = modifier.modifier.name
    if kind == "inv":
        return inverse(steps)
    if kind == "pow":
        return power(steps, scope.angle(modifier.argument), name)
    return controlled(steps, controls, [kind == "ctrl"] * len(controls))


def _broadcast(name: str, operands: Sequence[Qubit | list[Qubit]]) -> Iterable[list[int]]:
    """The qubits of each application. Registers advance together, and single qubits repeat."""
    lengths = {len(operand) for operand in operands if isinstance(operand, list)}
    if len(lengths) > 1:
        raise InputError(f"{name} is applied to registers of different sizes. Index them, or use a loop.")
    for i in range(max(lengths, default=1)):
        qubits = [(operand[i] if isinstance(operand, list) else operand).index for operand in operands]
        if len(set(qubits)) < len(qubits):
            raise InputError(f"{name} is given one qubit twice. Use distinct qubits.")
        yield qubits
