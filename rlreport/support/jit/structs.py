"""Let compiled code use plain Python objects and functions.

A `Struct` is an ordinary object in Python. Compiled code gets a pointer to a copy of its numbers
and of its arrays' addresses, and compiles its methods as they are written. Numba's own `jitclass`
cannot be cached, and its `structref` counts references, which costs more than a learner's step.
"""

import ctypes
import inspect
import struct
from collections.abc import Callable
from functools import cache, cached_property, wraps
from typing import Any, ClassVar, TypeVar, get_args

import numpy as np
from llvmlite import ir
from numba import mviewbuf, types
from numba.core import cgutils
from numba.core.imputils import impl_ret_borrowed
from numba.core.typeconv import Conversion
from numba.core.typing.ctypes_utils import to_ctypes
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    NativeValue,
    infer_getattr,
    intrinsic,
    lower_cast,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    overload,
    overload_method,
    register_model,
    unbox,
)
from numba.np.numpy_support import from_dtype

from rlreport.support.jit.compiling import ENABLED, cached_njit, fingerprint, is_ours

Function = TypeVar("Function", bound=Callable[..., Any])
Fields = tuple[tuple[str, Any], ...]

# Our helpers allocate nothing, so they count no references, and each is inlined into the box.
_UNCHECKED: dict[str, Any] = {"no_cpython_wrapper": True, "_nrt": False, "error_model": "numpy"}
_INLINED = _UNCHECKED | {"no_cfunc_wrapper": True, "forceinline": True}

_NUMBERS = {bool: types.boolean, int: types.int64, float: types.float64, np.uint64: types.uint64}
_FORMATS = {types.boolean: "?7x", types.int64: "q", types.float64: "d", types.uint64: "Q"}


def helper(function: Function) -> Function:
    """Let compiled code call this function. In Python it stays as it is.

    The functions that your own learner calls are compiled with it, with or without this mark.

    Examples:
        >>> from rlreport.learning import helper
        >>> @helper
        ... def bonus(visits):
        ...     return 1 / (1 + visits)
        >>> bonus(3)
        0.25
    """
    return compiled_form(function)(function) if is_ours(function) else function


def compiled_form(function: Callable[..., Any]) -> Callable[[Function], Function]:
    """Name the code that compiled callers get in place of `function`. The two must agree."""

    def register(form: Function) -> Function:
        overload(function, jit_options=_INLINED, strict=False)(_always(form))
        vars(function)["compiled_form"] = form  # for `fingerprint`
        return form

    return register


def _always(code: Any) -> Any:
    """An overload that gives this code for any types. Numba reads the parameters from it."""
    return wraps(code)(lambda *args, **named: code)


def as_index(number: Any) -> int:
    """An integer of any size as a 64-bit one, which is the type of states and actions."""
    return int(number)


@compiled_form(as_index)
def _as_index(number: Any) -> Any:
    return np.int64(number)


def either(condition: bool, if_true: int, if_false: int) -> int:
    """One of two integers, chosen without a branch that the processor would have to predict."""
    return if_true if condition else if_false


@compiled_form(either)
def _either(condition: bool, if_true: int, if_false: int) -> Any:
    return _select(condition, if_true, if_false)


@intrinsic
def _select(context: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        chosen = builder.select(*args)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return types.int64(types.boolean, types.int64, types.int64), emit


def check_row(table: Any, S: int) -> None:
    """Stop compiled code that is given a state out of range. Python checks each index itself."""


def check_pair(table: Any, S: int, A: int) -> None:
    """Stop compiled code that is given a state or an action out of range."""


@compiled_form(check_row)
def _check_row(table: Any, S: int) -> None:
    if S < 0 or np.uint64(S) >= np.uint64(table.shape[0]):
        raise IndexError("a state is out of range")


@compiled_form(check_pair)
def _check_pair(table: Any, S: int, A: int) -> None:
    check_row(table, S)
    if A < 0 or np.uint64(A) >= np.uint64(table.shape[1]):
        raise IndexError("an action is out of range")


def in_python(method: Function) -> Function:
    """Mark a method that compiled code calls back in Python.

    One without arguments may read and change any attribute. One that takes a whole number is on
    the path of every step: it may change only the items of arrays, and returns numbers.
    """
    method.in_python = True  # type: ignore[attr-defined]
    return method


def compiled_apart(method: Function) -> Function:
    """Mark a long method that is compiled once, and not again as a part of each caller.

    Python calls its machine code too. It takes and returns numbers, as its annotations say. It may
    change only the items of arrays, and must raise no error.
    """
    parameters = list(inspect.signature(method).parameters.values())[1:]

    @wraps(method)
    def call(self: "Struct", *numbers: Any) -> Any:
        numbers = tuple(p.annotation(x) for p, x in zip(parameters, numbers, strict=True))
        if not ENABLED:
            with np.errstate(invalid="ignore"):
                return method(self, *numbers)
        return _machine_code(self._numba_type_, method.__name__)(self.pack(), *numbers)

    vars(call).update(compiled_form=method, apart=True)
    return call  # type: ignore[return-value]


class StructType(types.Type):
    """Numba's type for a pointer to a `Struct`.

    Its memory holds the address of the Python object, then its numbers, structs and arrays, and
    the address of each method that is `compiled_apart`.
    """

    def __init__(self, owner: type["Struct"], fields: Fields) -> None:
        self.owner, self.fields, self.kinds = owner, fields, dict(fields)
        self.structs = [name for name, kind in fields if isinstance(kind, StructType)]
        self.arrays = [name for name, kind in fields if isinstance(kind, types.Array)]
        self.numbers = [name for name, kind in fields if kind in _FORMATS]
        self.apart = [name for name, member in vars(owner).items() if hasattr(member, "apart")]
        self.offsets, layout = {}, "q"
        for name in self.numbers + self.structs + self.arrays + self.apart:
            self.offsets[name], kind = struct.calcsize(layout), self.kinds.get(name, types.int64)
            layout += "q" * (5 + 2 * kind.ndim) if name in self.arrays else _FORMATS.get(kind, "q")
        self.layout = struct.Struct(layout)
        super().__init__(f"{owner.__name__}_{fingerprint((owner.__mro__, repr(fields)))[:12]}")

    def __reduce__(self) -> Any:
        return _struct_type, (self.owner, self.fields)


class _NumberType(StructType):
    def can_convert_to(self, context: Any, other: Any) -> Any:
        return Conversion.safe if other == types.float64 else None

    def unify(self, context: Any, other: Any) -> Any:
        return types.float64 if isinstance(other, types.Float | types.Integer) else None


class Struct:
    """An object that compiled code can use: its numbers, arrays and structs, and its methods.

    In every object of a class, each attribute must always have the same type. An `int` must
    never be negative, so that compiled code can index by it without a test of its sign.
    """

    numba_class: ClassVar[type[StructType]]

    def __init_subclass__(cls, acts_as_number: bool = False) -> None:
        """With `acts_as_number`, compiled code takes an object for the float in its `value`."""
        base = _NumberType if acts_as_number else StructType
        cls.numba_class = type(f"{cls.__name__}Type", (base,), {})
        _register(cls)

    @property
    def _numba_type_(self) -> StructType:
        if type(self) not in _types:
            kinds = ((name, _kind(value)) for name, value in vars(self).items())
            owner: Any = type(self)
            _types[owner] = _struct_type(owner, tuple(pair for pair in kinds if pair[1]))
        return _types[type(self)]

    @cached_property
    def _memory(self) -> Any:
        return (ctypes.c_int64 * (self._numba_type_.layout.size // 8))()

    def pack(self) -> int:
        """Copy the attributes to the memory that compiled code uses, and return its address."""
        kind, values = self._numba_type_, vars(self)
        words = [id(self), *[values[name] for name in kind.numbers]]
        words += [values[name].pack() for name in kind.structs]
        for name in kind.arrays:
            array = values[name]  # Numba's layout, with no owner and no parent.
            address = mviewbuf.memoryview_get_extents(array)[0] if array.size else 0
            words += (0, 0, array.size, array.itemsize, address, *array.shape, *array.strides)
        words += [_address(kind, name) for name in kind.apart]
        kind.layout.pack_into(self._memory, 0, *words)
        return ctypes.addressof(self._memory)

    def unpack(self) -> None:
        """Take back the numbers as compiled code left them."""
        kind, values = self._numba_type_, vars(self)
        values.update(zip(kind.numbers, kind.layout.unpack_from(self._memory)[1:], strict=False))
        for name in kind.structs:
            values[name].unpack()

    def read_live(self, name: str) -> Any:
        """Read a number while compiled code runs."""
        layout = _FORMATS[self._numba_type_.kinds[name]]
        return struct.unpack_from(layout, self._memory, self._numba_type_.offsets[name])[0]

    def write_live(self, name: str, value: Any) -> None:
        """Write a number while compiled code runs."""
        layout = _FORMATS[self._numba_type_.kinds[name]]
        struct.pack_into(layout, self._memory, self._numba_type_.offsets[name], value)

    def _called_back(self, method: str) -> None:
        self.unpack()
        getattr(self, method)()
        self.pack()


_types: dict[type, StructType] = {}
_keep_alive: list[Any] = []


def _kind(value: Any) -> Any:
    """The Numba type of an attribute, or None for one that only Python uses."""
    if isinstance(value, Struct):
        return value._numba_type_
    if isinstance(value, np.ndarray):
        return array_type(value.dtype, value.ndim)
    return _NUMBERS.get(type(value))


@cache
def array_type(dtype: np.dtype[Any], ndim: int) -> Any:
    """Numba's type for a contiguous array."""
    return types.Array(from_dtype(dtype), ndim, "C")


@cache
def _struct_type(owner: type[Struct], fields: Fields) -> StructType:
    return owner.numba_class(owner, fields)


def _register(owner: type[Struct]) -> None:
    """Teach Numba the methods of a class."""
    register_model(owner.numba_class)(models.OpaqueModel)
    for name, method in inspect.getmembers(owner, inspect.isfunction):
        if not name.startswith("__") and not hasattr(Struct, name):
            code = _callback(method) if hasattr(method, "in_python") else method
            code = _call_by_address(method) if hasattr(method, "apart") else code
            options = {"jit_options": _INLINED, "strict": False, "prefer_literal": False}
            overload_method(owner.numba_class, name, **options)(_always(code))


def _signature(method: Any) -> tuple[Any, list[Any]]:
    """Numba's types for the result of a method, and for its arguments after `self`."""
    signature = inspect.signature(method)
    kinds = [_NUMBERS[p.annotation] for p in list(signature.parameters.values())[1:]]
    returned = signature.return_annotation
    if parts := get_args(returned):
        return types.Tuple([_NUMBERS[part] for part in parts]), kinds
    return types.none if returned is None else _NUMBERS[returned], kinds


@cache
def _address(owner: StructType, name: str) -> int:
    """Compile a method as a C function, and return where its machine code is."""
    method = getattr(owner.owner, name).compiled_form
    returned, kinds = _signature(method)
    dispatcher = cached_njit(method, no_cfunc_wrapper=False, **_UNCHECKED)
    dispatcher.compile(returned(owner, *kinds))
    _keep_alive.append(dispatcher)
    return int(types.CompileResultWAP(dispatcher.overloads[owner, *kinds]).address)


@cache
def _machine_code(owner: StructType, name: str) -> Any:
    returned, kinds = _signature(getattr(owner.owner, name))
    prototype = ctypes.CFUNCTYPE(to_ctypes(returned), ctypes.c_void_p, *map(to_ctypes, kinds))
    return prototype(_address(owner, name))


def _call_by_address(method: Any) -> Any:
    """Code that calls a `compiled_apart` method at the address which its struct holds."""
    returned, kinds = _signature(method)

    def emit(context: Any, builder: Any, called: Any, args: Any) -> Any:
        values = [args[0], *cgutils.unpack_tuple(builder, args[1])]
        kind = ir.FunctionType(context.get_value_type(returned), [value.type for value in values])
        place = builder.gep(args[0], [cgutils.intp_t(called.args[0].offsets[method.__name__])])
        address = builder.load(builder.bitcast(place, kind.as_pointer().as_pointer()))
        return builder.call(address, values)

    call = intrinsic(lambda context, owner, numbers: (returned(owner, types.Tuple(kinds)), emit))
    return lambda self, *numbers: call(self, numbers)


def _callback(method: Any) -> Any:
    """Code that takes the interpreter's lock and calls this method in Python."""
    name, (returned, kinds) = method.__name__, _signature(method)

    def emit(context: Any, builder: Any, called: Any, args: Any) -> Any:
        python = context.get_python_api(builder)
        lock = python.gil_ensure()
        owner = builder.load(builder.bitcast(args[0], python.pyobj.as_pointer()))
        if len(args) == 1:
            argument = python.string_from_string(context.insert_const_string(builder.module, name))
            result = python.call_method(owner, "_called_back", [argument])
        else:
            argument = python.long_from_longlong(args[1])
            result = python.call_method(owner, name, [argument])
        python.decref(argument)
        with cgutils.if_unlikely(builder, cgutils.is_null(builder, result)):
            python.gil_release(lock)
            context.call_conv.return_exc(builder)
        value = python.to_native_value(called.return_type, result).value
        python.decref(result)
        python.gil_release(lock)
        return value

    if not kinds:
        call = intrinsic(lambda context, owner: (returned(owner), emit))
        return lambda self: call(self)
    call = intrinsic(lambda context, owner, number: (returned(owner, types.int64), emit))
    return lambda self, number: call(self, number)


@infer_getattr
class _Attributes(AttributeTemplate):
    key = StructType

    def generic_resolve(self, owner: StructType, name: str) -> Any:
        return owner.kinds.get(name)


def _pointer(context: Any, builder: Any, owner: StructType, address: Any, name: str) -> Any:
    to = context.get_data_type(owner.kinds[name]).as_pointer()
    return builder.bitcast(builder.gep(address, [cgutils.intp_t(owner.offsets[name])]), to)


@lower_getattr_generic(StructType)
def _read_field(context: Any, builder: Any, owner: StructType, address: Any, name: str) -> Any:
    kind, pointer = owner.kinds[name], _pointer(context, builder, owner, address, name)
    value = context.unpack_value(builder, kind, pointer)
    if kind == types.int64:
        value.set_metadata(
            "range", builder.module.add_metadata([value.type(0), value.type(-(2**63))])
        )
    return impl_ret_borrowed(context, builder, kind, value)


@lower_cast(_NumberType, types.Float)
def _as_float(context: Any, builder: Any, given: Any, wanted: Any, address: Any) -> Any:
    return _read_field(context, builder, given, address, "value")


@lower_setattr_generic(StructType)
def _write_field(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    owner, given = signature.args
    value = context.cast(builder, args[1], given, owner.kinds[name])
    pointer = _pointer(context, builder, owner, args[0], name)
    context.pack_value(builder, owner.kinds[name], value, pointer)


@unbox(StructType)
def _unbox(owner: StructType, instance: Any, c: Any) -> NativeValue:
    number = c.pyapi.call_method(instance, "pack")
    address = c.pyapi.long_as_voidptr(number)
    c.pyapi.decref(number)
    return NativeValue(address, is_error=c.pyapi.c_api_error())
