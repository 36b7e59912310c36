"""How gpumine's Python becomes machine code: two decorators, and a light view of arrays."""

import contextlib
import functools
import operator
import zlib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol, cast

from numba import njit, types
from numba.core import cgutils
from numba.core.caching import FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.errors import TypingError
from numba.core.imputils import lower_getattr_generic
from numba.core.rewrites import Rewrite, register_rewrite
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr, infer_global
from numba.extending import intrinsic, lower_builtin, models, register_model

# Numba and llvmlite have no annotations, so these only name what their objects are.
type Type = Any  # a Numba type
type Signature = Any
type Context = Any
type Builder = Any
type Ir = Any  # a value or a block of generated code
type Intrinsic = tuple[Signature, Callable[..., Ir]]


@functools.cache
def _helpers_stamp() -> str:
    """Digest the folders whose functions and types are compiled into kernels elsewhere."""
    package = Path(__file__).parents[1]
    paths = sorted(path for folder in ("native", "algorithms") for path in (package / folder).rglob("*.py"))
    return f"{zlib.crc32(b''.join(path.read_bytes() for path in paths)):08x}"


class _Identity(Protocol):
    def __call__[T](self, value: T, /) -> T: ...


class _ForgivingCache(FunctionCache):
    """A cache only saves time, so one that is damaged, full or read-only just means compiling."""

    def load_overload(self, signature: object, context: object) -> object:
        try:
            return super().load_overload(signature, context)
        except Exception:  # unpickling rubbish can raise anything
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: object, compiled: object) -> None:
        with contextlib.suppress(Exception):
            super().save_overload(signature, compiled)


@register_rewrite("after-inference")
class _RefuseBoundedSlices(Rewrite):
    """Numba's type for a slice doesn't say whether it has a stop, so `span[a:b]` has to be caught in the code."""

    def match(self, function: Ir, block: Ir, types_of: Mapping[str, Type], calls: object) -> bool:
        for use in block.find_exprs():
            if use.op in ("getitem", "static_getitem") and isinstance(types_of[use.value.name], Span):
                index = use.index if use.op == "getitem" else use.index_var
                if index is not None and isinstance(types_of[index.name], types.SliceType):
                    _, *rest = function.get_definition(index).args
                    if not all(isinstance(types_of[each.name], types.NoneType) for each in rest):
                        raise TypingError("a span takes only [start:], with no stop or step", use.loc)
        return False


def kernel[F: Callable[..., object]](function: F) -> F:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    # Numba's cache watches only the kernel's own file, so its name stands for the helpers' files.
    function.__qualname__ += _helpers_stamp()
    compiled = njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    with contextlib.suppress(RuntimeError):  # nowhere to write: compile in each process
        compiled._cache = _ForgivingCache(function)
    return cast(F, compiled)


class _Unassembled(JITCodeLibrary):
    """A helper's code, which is optimised and assembled only within kernels. Doing so twice would take seconds."""

    def _optimize_final_module(self) -> None:
        self._shared_module = self._final_module.clone()  # which is what Numba links into callers
        for shared, own in zip(self._shared_module.functions, self._final_module.functions, strict=True):
            if not own.is_declaration:
                shared.linkage = "linkonce_odr" if own.linkage.name == "external" else own.linkage
                own.linkage = "available_externally"  # LLVM makes no machine code of these


class _HelperCompiler(Compiler):
    def __init__(self, typing: Context, target: Context, _: None, *rest: object) -> None:
        super().__init__(typing, target, _Unassembled(target.codegen(), "helper"), *rest)


def helper[F: Callable[..., object]](function: F) -> F:
    """Compile a function that only kernels call, and inline it into them."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": True}
    compiled = njit(error_model="numpy", pipeline_class=_HelperCompiler, **options)(function)
    template = compiled.get_call_template  # which would compile it again for each constant argument
    compiled.get_call_template = lambda args, keywords: template(tuple(map(types.unliteral, args)), keywords)
    return cast(F, compiled)


class Span(types.Type):
    """A one-dimensional array as a pointer and a length.

    Unlike an array it has no reference count and no negative indices, which cost more than the
    work itself in the search's inner loops. It has `len`, items and `span[start:]`, and is
    checked under NUMBA_BOUNDSCHECK like an array.
    """

    def __init__(self, dtype: Type) -> None:
        self.dtype = dtype
        super().__init__(f"Span({dtype})")


@register_model(Span)
class _SpanModel(models.StructModel):
    def __init__(self, manager: object, span: Span) -> None:
        super().__init__(manager, span, [("data", types.CPointer(span.dtype)), ("size", types.intp)])


def _span_type(kind: Type) -> Type:
    if isinstance(kind, types.Array):
        return Span(kind.dtype) if kind.ndim == 1 and kind.layout == "C" else kind
    if isinstance(kind, types.BaseTuple):
        members = [_span_type(member) for member in kind]
        return types.BaseTuple.from_types(members, getattr(kind, "instance_class", None))
    return kind


@intrinsic
def _spans(_: object, value: Type) -> Intrinsic:
    """View an array, or those in a tuple, as spans. Use it only on a kernel's own arguments."""

    def convert(context: Context, builder: Builder, kind: Type, held: Ir) -> Ir:
        target = _span_type(kind)
        if isinstance(target, Span):
            array = context.make_array(kind)(context, builder, held)
            span = cgutils.create_struct_proxy(target)(context, builder)
            span.data, span.size = array.data, array.nitems
            return span._getvalue()
        if isinstance(kind, types.BaseTuple):
            members = zip(kind, cgutils.unpack_tuple(builder, held), strict=True)
            return context.make_tuple(builder, target, [convert(context, builder, *m) for m in members])
        context.nrt.incref(builder, kind, held)
        return held

    return _span_type(value)(value), lambda c, b, _, args: convert(c, b, value, args[0])


spans = cast(_Identity, _spans)


class Reference(types.Type):
    """A named tuple as a pointer. Numba passes a tuple field by field, which makes a large one slow to compile."""

    def __init__(self, target: Type) -> None:
        self.target = target
        super().__init__(f"Reference({target})")


@register_model(Reference)
class _ReferenceModel(models.PrimitiveModel):
    def __init__(self, manager: Context, reference: Reference) -> None:
        super().__init__(manager, reference, manager.lookup(reference.target).get_value_type().as_pointer())


@infer_getattr
class _Fields(AttributeTemplate):
    key = Reference

    def generic_resolve(self, reference: Reference, name: str) -> Type:
        return dict(zip(reference.target.fields, reference.target, strict=True)).get(name)


@lower_getattr_generic(Reference)
def _field(_: Context, builder: Builder, reference: Reference, pointer: Ir, name: str) -> Ir:
    return builder.load(cgutils.gep_inbounds(builder, pointer, 0, reference.target.fields.index(name)))


@intrinsic
def _by_reference(_: object, value: Type) -> Intrinsic:
    """Refer to a named tuple of spans and numbers, until the kernel returns. Only its fields can then be read."""
    return Reference(value)(value), lambda c, builder, s, args: cgutils.alloca_once_value(builder, args[0])


by_reference = cast(_Identity, _by_reference)


def address(context: Context, builder: Builder, signature: Signature, args: Sequence[Ir], width: int = 1) -> Ir:
    """Generate the address of `width` items, given a call's leading (span, index) arguments."""
    index = context.cast(builder, args[1], signature.args[1], types.intp)
    if context.enable_boundscheck and width:
        for edge in (index, builder.add(index, index.type(width - 1))):
            cgutils.do_boundscheck(context, builder, edge, builder.extract_value(args[0], 1))
    return builder.gep(builder.extract_value(args[0], 0), [index], inbounds=True)


def operation[F: Callable[..., object]](function: object, *kinds: Type, typer: Callable[..., Type]) -> Callable[[F], F]:
    """Give an operator a meaning for our own types; `typer` maps argument types to the result's.

    This generates code in place, where `numba.extending.overload` would compile a function for
    each use and double the first run's wait.
    """

    class Template(AbstractTemplate):
        def generic(self, args: Sequence[Ir], _: object) -> Type:
            fits = len(args) == len(kinds) and all(map(isinstance, args, kinds))
            return typer(*args)(*args) if fits else None

    infer_global(function)(Template)
    return cast(Callable[[F], F], lower_builtin(function, *kinds))


@operation(operator.getitem, Span, types.Integer, typer=lambda span, _: span.dtype)
def _get(context: Context, builder: Builder, signature: Signature, args: Sequence[Ir]) -> Ir:
    return context.unpack_value(builder, signature.return_type, address(context, builder, signature, args))


@operation(operator.setitem, Span, types.Integer, types.Type, typer=lambda *_: types.none)
def _set(context: Context, builder: Builder, signature: Signature, args: Sequence[Ir]) -> None:
    span, _, value = signature.args
    item = context.cast(builder, args[2], value, span.dtype)
    context.pack_value(builder, span.dtype, item, address(context, builder, signature, args))


@operation(operator.getitem, Span, types.SliceType, typer=lambda span, _: span)
def _rest(context: Context, builder: Builder, signature: Signature, args: Sequence[Ir]) -> Ir:
    start = context.make_helper(builder, signature.args[1], args[1]).start
    view = cgutils.create_struct_proxy(signature.return_type)(context, builder, value=args[0])
    view.data, view.size = builder.gep(view.data, [start]), builder.sub(view.size, start)
    return view._getvalue()


@operation(len, Span, typer=lambda _: types.intp)
def _size(context: Context, builder: Builder, signature: Signature, args: Sequence[Ir]) -> Ir:
    return builder.extract_value(args[0], 1)
