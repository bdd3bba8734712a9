"""Objects that Python and compiled code share by pointer, and calls between compiled functions by address.

numba's own choices cost too much here. A tuple of arrays is copied, and each of its arrays reference-counted, at every
call; a jitclass cannot be cached on disk; and a kernel that names its callee is compiled again for each callee.
"""

import functools
import inspect
import types as python_types
from collections.abc import Callable
from typing import Annotated, Any, ClassVar, Self, get_args, get_origin

import numpy as np
from llvmlite import ir
from numba import from_dtype, njit, types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import (
    NativeValue,
    intrinsic,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    overload_method,
    register_model,
    unbox,
)
from numba.np.arrayobj import populate_array
from numba.np.numpy_support import as_dtype

from tipwatch.core.compiling import compiled

# Python never calls a helper, and leaving out its wrappers saves most of its compiling.
_INLINED = {"error_model": "numpy", "forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
_SCALARS = {int: types.int64, bool: types.int64, float: types.float64, np.uint64: types.uint64}
_WORD = ir.IntType(64)


def inlined[F: Callable[..., Any]](function: F) -> F:
    """A helper for compiled code alone, which becomes part of its caller."""
    return njit(function, **_INLINED)


kernel = compiled(error_model="numpy")


def array(dtype: Any, dimensions: int = 1, *, readonly: bool = False) -> types.Array:
    """The type of a struct's array, as in `weights: Annotated[np.ndarray, array(float)]`."""
    return types.Array(from_dtype(np.dtype(dtype)), dimensions, "C", readonly=readonly)


Bools = Annotated[np.ndarray, array(np.bool_)]
Floats = Annotated[np.ndarray, array(np.float64)]
Integers = Annotated[np.ndarray, array(np.int64)]
Table = Annotated[np.ndarray, array(np.float64, 2)]
# Unsigned indices spare numba's test for negative ones.
Indices = Annotated[np.ndarray, array(np.uint32)]


class StructType(types.Type):
    """A pointer to 64-bit words. `fields` gives each name's first word and its type."""

    fields: ClassVar[dict[str, tuple[int, types.Type]]] = {}


class Struct:
    """Annotated fields and public methods that compiled code can use. A subclass adds its fields after its parent's.

    A field is an int, bool, float, np.uint64, array or another Struct, and starts as zero or empty. Compiled code
    borrows the arrays, which the Python object keeps alive. It sees one that was replaced only in a later call.
    """

    Type: ClassVar[Any] = StructType
    _numba_type_: ClassVar[Any]
    _size: ClassVar[int] = 0

    def __init_subclass__(cls) -> None:
        fields = dict(cls.Type.fields)
        for name, annotation in inspect.get_annotations(cls).items():
            if get_origin(annotation) is not ClassVar:
                kind = _kind_of(annotation)
                fields[name] = cls._size, kind
                setattr(cls, name, _field(name, cls._size, kind))
                cls._size += 1 + getattr(kind, "ndim", 0)
        place = {"__module__": cls.__module__, "__qualname__": f"{cls.__qualname__}.Type"}
        cls.Type = type(cls.Type)(cls.__name__, (cls.Type,), {"fields": fields, **place})
        register_model(cls.Type)(models.OpaqueModel)
        cls._numba_type_ = cls.Type(cls.__name__)
        for name, method in vars(cls).items():
            if isinstance(method, python_types.FunctionType) and not name.startswith("_"):
                overload_method(cls.Type, name, jit_options=_INLINED, strict=False)(_offering(method))

    def __init__(self, **values: Any) -> None:
        memory = np.zeros(self._size, np.int64)
        self._held: dict[str, Any] = {}
        self._views = {code: memory.data.cast("B").cast(code) for code in "qQd"}  # type: ignore[call-overload]
        self.address = memory.ctypes.data
        for name, value in values.items():
            if name not in self.Type.fields:
                raise TypeError(f"{type(self).__name__} has no field {name}")
            setattr(self, name, value)

    @classmethod
    def view(cls, struct: Self) -> Self:
        """An instance of a subclass as one of this class, so that one compiled function serves all subclasses."""
        seen = cls.__new__(cls)
        vars(seen).update(vars(struct))
        return seen

    def __reduce__(self) -> Any:
        raise TypeError(f"A {type(self).__name__} holds addresses in this process, and cannot be copied")


def _kind_of(annotation: Any) -> types.Type:
    if get_origin(annotation) is Annotated:
        return get_args(annotation)[1]
    return _SCALARS.get(annotation) or annotation._numba_type_


def _offering(method: Callable[..., Any]) -> Callable[..., Any]:
    return functools.wraps(method)(lambda *_, **__: method)


def _field(name: str, word: int, kind: types.Type) -> property:
    if isinstance(kind, types.Number):
        code = {types.int64: "q", types.uint64: "Q", types.float64: "d"}[kind]
        plain = float if code == "d" else int
        return property(
            lambda self: self._views[code][word], lambda self, value: self._views[code].__setitem__(word, plain(value))
        )
    dtype = as_dtype(kind.dtype) if isinstance(kind, types.Array) else None

    def hold(self: Struct, value: Any) -> None:
        if dtype is None:
            words = [value.address]
        elif value.dtype == dtype and value.ndim == kind.ndim and value.flags.c_contiguous:
            words = [value.ctypes.data, *value.shape]
        else:
            raise TypeError(f"{name} must be a contiguous {kind}")
        self._held[name] = value
        for offset, number in enumerate(words, word):
            self._views["Q"][offset] = number

    return property(lambda self: self._held.get(name), hold)


@infer_getattr
class _Fields(AttributeTemplate):
    key = StructType

    def generic_resolve(self, struct: StructType, name: str) -> types.Type | None:
        return struct.fields[name][1] if name in struct.fields else None


@unbox(StructType)
def _unbox(_: StructType, value: Any, boxer: Any) -> NativeValue:
    address = boxer.pyapi.object_getattr_string(value, "address")
    pointer = boxer.pyapi.long_as_voidptr(address)
    boxer.pyapi.decref(address)
    return NativeValue(pointer)


def _place(builder: Any, struct: Any, word: int, holding: Any) -> Any:
    return builder.bitcast(
        builder.gep(builder.bitcast(struct, _WORD.as_pointer()), [_WORD(word)]), holding.as_pointer()
    )


@lower_getattr_generic(StructType)
def _read(context: Any, builder: Any, struct: StructType, value: Any, name: str) -> Any:
    word, kind = struct.fields[name]

    def load(offset: int, holding: Any) -> Any:
        loaded = builder.load(_place(builder, value, word + offset, holding))
        if not isinstance(kind, types.Number):
            # Where an array lies never changes during a call, so loops need not read it again after each store.
            loaded.set_metadata("invariant.load", builder.module.add_metadata([]))
        return loaded

    if not isinstance(kind, types.Array):
        return load(0, context.get_value_type(kind))
    borrowed, item = context.make_array(kind)(context, builder), context.get_data_type(kind.dtype)
    shape, strides = [load(1 + axis, _WORD) for axis in range(kind.ndim)], [_WORD(context.get_abi_sizeof(item))]
    for length in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], length))
    populate_array(borrowed, load(0, item.as_pointer()), shape, strides, strides[-1], meminfo=None)
    return borrowed._getvalue()


@lower_setattr_generic(StructType)
def _write(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    word, kind = signature.args[0].fields[name]
    parts = [context.cast(builder, arguments[1], signature.args[1], kind)]
    if isinstance(kind, types.Array):
        given = context.make_array(kind)(context, builder, parts[0])
        parts = [given.data, *cgutils.unpack_tuple(builder, given.shape)]
    for offset, part in enumerate(parts, word):
        builder.store(part, _place(builder, arguments[0], offset, part.type))


def address_of(function: Any, result: Any, *arguments: Any) -> int:
    """Where a compiled function starts, for `call`, `evaluate` or `perform`. It is compiled now if need be.

    The types are those of a struct's fields, and None for no result. The address holds while `function` lives.
    """
    kinds = tuple(map(_kind_of, arguments))
    if kinds not in function.overloads:
        function.compile((_kind_of(result) if result else types.none)(*kinds))
    found = function.overloads[kinds]
    return found.library.get_pointer_to_function(found.fndesc.llvm_func_name)


def _caller(result: types.Type) -> Any:
    @intrinsic
    def caller(_: Any, address: Any, *arguments: Any) -> Any:
        kinds = [types.int64 if isinstance(kind, types.Integer) else types.unliteral(kind) for kind in arguments]

        def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
            given = zip(cgutils.unpack_tuple(builder, values[1]), arguments, kinds, strict=True)
            passed = [context.cast(builder, *each) for each in given]
            convention = context.call_conv
            function = builder.inttoptr(values[0], convention.get_function_type(result, kinds).as_pointer())
            status, returned = convention.call_function(builder, function, result, kinds, passed)
            with cgutils.if_unlikely(builder, status.is_error):
                convention.return_status_propagate(builder, status)
            return returned

        return result(types.int64, types.StarArgTuple(arguments)), generate

    return caller


# In compiled code, `call(address, *arguments)` returns an int, `evaluate` a float and `perform` nothing.
call, evaluate, perform = _caller(types.int64), _caller(types.float64), _caller(types.none)


@intrinsic
def prefetch(_: Any, values: Any, index: Any) -> Any:
    """Have the processor start to fetch `values[index]`, and go on without waiting."""

    def generate(context: Any, builder: Any, _: Any, given: Any) -> None:
        data = context.make_array(values)(context, builder, given[0]).data
        place = builder.bitcast(
            builder.gep(data, [context.cast(builder, given[1], index, types.int64)]), cgutils.voidptr_t
        )
        flags = [cgutils.int32_t(flag) for flag in (0, 3, 1)]  # to read, to keep near, and data
        kind = ir.FunctionType(ir.VoidType(), [place.type, *(flag.type for flag in flags)])
        builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), [place, *flags])

    return types.none(values, index), generate
