"""Ways to hear of a toolkit's methods being used, which leave their behaviour as it is."""

from __future__ import annotations

import functools
from collections.abc import Callable
from types import FunctionType, MethodType
from typing import Any


def after_call(cls: Any, name: str, callback: Callable[..., None]) -> None:
    """Pass the instance and the arguments of each successful call on to `callback`."""
    own = vars(cls).get(name)

    def method(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        try:
            bound = getattr(super(cls, self), name) if own is None else own.__get__(self, cls)
            result = bound(*args, **kwargs)
        except BaseException as error:
            # From Python 3.11, this keeps our frame out of the program's traceback.
            error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
            raise
        callback(self, *args, **kwargs)
        return result

    method.__name__ = name
    if isinstance(own, FunctionType):
        functools.update_wrapper(method, own)
        for alias in [alias for alias, value in vars(cls).items() if value is own]:
            setattr(cls, alias, method)
    elif name == "__init__":  # Subclasses call it through the class.
        setattr(cls, name, method)
    else:
        setattr(cls, name, _NativeMethod(own, functools.partial(MethodType, method)))


def on_lookup(cls: Any, name: str, callback: Callable[[Any, str], None]) -> None:
    """Call `callback` when an instance's method is named, and hand out the method itself.

    For Qt's setters that may serve as slots: a signal fits its arguments to the real method,
    and would pass them all to a wrapper.
    """
    own = vars(cls)[name]

    def bind(instance: Any) -> Any:
        callback(instance, name)
        return own.__get__(instance, cls)

    setattr(cls, name, _NativeMethod(own, bind))


class _NativeMethod:
    """The class still gives the real method, from which PySide6 words its errors."""

    def __init__(self, method: Any, bind: Callable[[Any], Any]) -> None:
        self._method, self._bind = method, bind

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        return self._method.__get__(None, owner) if instance is None else self._bind(instance)
