"""How a kernel is handed its arguments: on loan, since the caller keeps them alive until the call returns.

numba's own way counts references to every array at every call, atomically, and copies a named tuple of arrays word by
word. That would be a third of a tick. Here an array travels as its address and shape, and such a tuple as one address.
"""

from typing import Any

from llvmlite import ir
from numba import from_dtype, types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    NativeValue,
    infer_getattr,
    intrinsic,
    lower_cast,
    lower_getattr_generic,
    models,
    register_model,
    typeof_impl,
    unbox,
)

from reflex_supervisor.core.table import TableRow

_INT, _WORD = ir.IntType(32), ir.IntType(64)


class LentArray(types.Array):
    """A contiguous array that belongs to a caller."""

    def __init__(self, array: types.Array) -> None:
        readonly = not array.mutable
        super().__init__(array.dtype, array.ndim, "C", readonly, f"lent {array.name}", array.aligned)


class LentTuple(types.Type):
    """The address of a caller's named tuple. Its members are read by name."""

    def __init__(self, whole: Any) -> None:
        self.whole = whole
        super().__init__(f"lent {whole.name}")

    @property
    def key(self) -> Any:
        return self.whole


class RowFromPython(types.Record):
    """A table's row. numba would have numpy spell out its columns at every call, only to learn its address."""

    def __init__(self, plain: types.Record) -> None:
        self.plain = plain
        fields = [(name, field._asdict()) for name, field in plain.fields.items()]
        super().__init__(fields, plain.size, plain.aligned)


def lent(kind: Any) -> Any:
    """The type that an argument of this type arrives as."""
    if isinstance(kind, RowFromPython):
        return kind.plain
    if type(kind) is types.Array and kind.layout == "C":
        return LentArray(kind)
    if isinstance(kind, types.BaseTuple) and any(lent(member) != member for member in kind):
        is_named = isinstance(kind, types.BaseNamedTuple)
        return LentTuple(kind) if is_named else types.BaseTuple.from_types([lent(member) for member in kind])
    return kind


@intrinsic
def on_loan(context: Any, kind: Any) -> Any:
    return lent(kind)(lent(kind)), lambda context, builder, signature, arguments: arguments[0]


@register_model(LentArray)
class _LentArrayModel(models.ArrayModel):
    def traverse(self, builder: Any) -> list[Any]:
        """Nothing in it has references to count."""
        return []

    def get_argument_type(self) -> tuple[Any, ...]:
        return self.get_model(self.get_field_position("data")).get_value_type(), *[_WORD] * self.fe_type.ndim

    def as_argument(self, builder: Any, value: Any) -> tuple[Any, ...]:
        return self.get(builder, value, "data"), *cgutils.unpack_tuple(builder, self.get(builder, value, "shape"))

    def from_argument(self, builder: Any, value: tuple[Any, ...]) -> Any:
        data, *shape = value
        itemsize = builder.ptrtoint(builder.gep(data.type(None), [_WORD(1)]), _WORD)
        items, strides = _WORD(1), list[Any]()
        for length in reversed(shape):
            strides.insert(0, builder.mul(items, itemsize))
            items = builder.mul(items, length)
        shape, strides = cgutils.pack_array(builder, shape), cgutils.pack_array(builder, strides)
        array = self.get_value_type()(None)  # with no owner
        members = {"data": data, "nitems": items, "itemsize": itemsize, "shape": shape, "strides": strides}
        for name, member in members.items():
            array = self.set(builder, array, member, name)
        return array


@register_model(LentTuple)
class _LentTupleModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: LentTuple) -> None:
        super().__init__(manager, kind, manager.lookup(kind.whole).get_value_type().as_pointer())


@lower_cast(types.Array, LentArray)
@lower_cast(LentArray, types.Array)
def _array_without_owner(context: Any, builder: Any, kind: Any, to_kind: Any, array: Any) -> Any:
    model = context.data_model_manager[to_kind if isinstance(to_kind, LentArray) else kind]
    return model.from_argument(builder, model.as_argument(builder, array))


@lower_cast(types.BaseNamedTuple, LentTuple)
def _address_of(context: Any, builder: Any, kind: Any, to_kind: LentTuple, whole: Any) -> Any:
    return cgutils.alloca_once_value(builder, whole)


@infer_getattr
class _MemberTypes(AttributeTemplate):
    key = LentTuple

    def generic_resolve(self, kind: LentTuple, name: str) -> Any:
        return lent(kind.whole[kind.whole.fields.index(name)]) if name in kind.whole.fields else None


@lower_getattr_generic(LentTuple)
def _member(context: Any, builder: Any, kind: LentTuple, whole: Any, name: str) -> Any:
    place = kind.whole.fields.index(name)
    member, address = kind.whole[place], cgutils.gep_inbounds(builder, whole, 0, place)
    if isinstance(lent(member), LentTuple):
        return address
    value = context.cast(builder, builder.load(address), member, lent(member))
    context.nrt.incref(builder, lent(member), value)  # for a member that is not lent in its turn
    return value


register_model(RowFromPython)(models.RecordModel)
typeof_impl.register(TableRow)(lambda row, context: RowFromPython(from_dtype(row.dtype)))
lower_cast(RowFromPython, types.Record)(lambda context, builder, kind, to_kind, row: row)


@unbox(RowFromPython)
def _address_of_row(kind: RowFromPython, row: Any, call: Any) -> Any:
    builder, view = call.builder, call.pyapi.alloca_buffer()
    takes = ir.FunctionType(_INT, [row.type, view.type, _INT])
    status = builder.call(
        cgutils.get_or_insert_function(builder.module, takes, "PyObject_GetBuffer"), [row, view, _INT(0)]
    )
    address = builder.load(builder.bitcast(view, call.context.get_value_type(kind).as_pointer()))  # a view's first word
    return NativeValue(address, cgutils.is_not_null(builder, status), lambda: call.pyapi.release_buffer(view))
