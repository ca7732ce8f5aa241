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
from numba import mviewbuf, types
from numba.core import cgutils
from numba.core.imputils import impl_ret_borrowed
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    NativeValue,
    infer_getattr,
    intrinsic,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    overload,
    overload_method,
    register_model,
    unbox,
)
from numba.np.numpy_support import from_dtype

from rlreport.support.jit.compiling import fingerprint

Function = TypeVar("Function", bound=Callable[..., Any])
Fields = tuple[tuple[str, Any], ...]

# Our helpers allocate nothing, so they count no references, and each is inlined into the box.
_INLINED: dict[str, Any] = {
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
    "forceinline": True,
}
_OURS = _INLINED | {"_nrt": False, "error_model": "numpy"}
_USERS = _INLINED | {"_nrt": True, "boundscheck": True}

_NUMBERS = {bool: types.boolean, int: types.int64, float: types.float64, np.uint64: types.uint64}
_FORMATS = {types.boolean: "?7x", types.int64: "q", types.float64: "d", types.uint64: "Q"}


def is_ours(function: Callable[..., Any]) -> bool:
    """Whether a function is part of this package, and not a user's."""
    return str(function.__module__).startswith("rlreport.")


def helper(function: Function) -> Function:
    """Let a compiled learner in another file call this function. In Python it stays as it is.

    Examples:
        >>> from rlreport.learning import helper
        >>> @helper
        ... def bonus(visits):
        ...     return 1 / (1 + visits)
        >>> bonus(3)
        0.25
    """
    return compiled_form(function)(function)


def compiled_form(function: Callable[..., Any]) -> Callable[[Function], Function]:
    """Name the code that compiled callers get in place of `function`. The two must agree."""

    def register(form: Function) -> Function:
        options = _OURS if is_ours(form) else _USERS
        overload(function, jit_options=options, strict=False)(_always(form))
        return form

    return register


def _always(code: Any) -> Any:
    """An overload that gives this code for any types. Numba reads the parameters from it."""
    return wraps(code)(lambda *args, **named: code)


def whole(number: Any) -> int:
    """A whole number of any size as the one kind that states and actions have."""
    return int(number)


@compiled_form(whole)
def _whole(number: Any) -> Any:
    return np.int64(number)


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


class StructType(types.Type):
    """Numba's type for a pointer to a `Struct`.

    Its memory holds the address of the Python object, then its numbers, structs and arrays.
    """

    def __init__(self, owner: type["Struct"], fields: Fields) -> None:
        self.owner, self.fields, self.kinds = owner, fields, dict(fields)
        self.structs = [name for name, kind in fields if isinstance(kind, StructType)]
        self.arrays = [name for name, kind in fields if isinstance(kind, types.Array)]
        self.numbers = [name for name, kind in fields if kind in _FORMATS]
        self.offsets, layout = {}, "q"
        for name in self.numbers + self.structs + self.arrays:
            self.offsets[name], kind = struct.calcsize(layout), self.kinds[name]
            layout += "q" * (5 + 2 * kind.ndim) if name in self.arrays else _FORMATS.get(kind, "q")
        self.layout = struct.Struct(layout)
        super().__init__(f"{owner.__name__}_{fingerprint((owner.__mro__, repr(fields)))[:12]}")

    def __reduce__(self) -> Any:
        return _struct_type, (self.owner, self.fields)


class Struct:
    """An object that compiled code can use: its numbers, arrays and structs, and its methods.

    In every object of a class, each attribute must always have the same type. An `int` must
    never be negative, so that compiled code can index by it without a test of its sign.
    """

    numba_class: ClassVar[type[StructType]]

    def __init_subclass__(cls, numba_base: type[StructType] = StructType) -> None:
        cls.numba_class = type(f"{cls.__name__}Type", (numba_base,), {})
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
        kind.layout.pack_into(self._memory, 0, *words)
        return ctypes.addressof(self._memory)

    def unpack(self) -> None:
        """Take back the numbers as compiled code left them."""
        kind, values = self._numba_type_, vars(self)
        values.update(zip(kind.numbers, kind.layout.unpack_from(self._memory)[1:], strict=False))
        for name in kind.structs:
            values[name].unpack()

    def peek(self, name: str) -> Any:
        """Read a number while compiled code runs."""
        layout = _FORMATS[self._numba_type_.kinds[name]]
        return struct.unpack_from(layout, self._memory, self._numba_type_.offsets[name])[0]

    def poke(self, name: str, value: Any) -> None:
        """Write a number while compiled code runs."""
        layout = _FORMATS[self._numba_type_.kinds[name]]
        struct.pack_into(layout, self._memory, self._numba_type_.offsets[name], value)

    def _called_back(self, method: str) -> None:
        self.unpack()
        getattr(self, method)()
        self.pack()


_types: dict[type, StructType] = {}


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
            options = {"jit_options": _OURS, "strict": False, "prefer_literal": False}
            overload_method(owner.numba_class, name, **options)(_always(code))


def _callback(method: Any) -> Any:
    """Code that takes the interpreter's lock and calls this method in Python."""
    name, signature = method.__name__, inspect.signature(method)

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

    if len(signature.parameters) == 1:
        call = intrinsic(lambda context, owner: (types.none(owner), emit))
        return lambda self: call(self)
    returned = signature.return_annotation
    parts = [_NUMBERS[part] for part in get_args(returned)]
    kind = types.Tuple(parts) if parts else _NUMBERS[returned]
    call = intrinsic(lambda context, owner, number: (kind(owner, types.int64), emit))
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
def read_field(context: Any, builder: Any, owner: StructType, address: Any, name: str) -> Any:
    """Emit the code that reads an attribute."""
    kind, pointer = owner.kinds[name], _pointer(context, builder, owner, address, name)
    value = context.unpack_value(builder, kind, pointer)
    if kind == types.int64:
        value.set_metadata(
            "range", builder.module.add_metadata([value.type(0), value.type(-(2**63))])
        )
    return impl_ret_borrowed(context, builder, kind, value)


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
