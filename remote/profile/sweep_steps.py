"""Counts the steps of a program: the calls of PyTorch's optimizers, or the batches of Keras."""

from __future__ import annotations

import functools
import sys

TYPE_CHECKING = False  # every Python of the trial would pay for importing typing
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Callable

KERAS_MODULES = (
    "keras.callbacks",
    "keras.src.callbacks",
    "tf_keras.src.callbacks",
    "tensorflow.python.keras.callbacks",
)


class StepCounter:
    """Calls on_step after each step. With several optimizers, the one that steps most counts."""

    def __init__(self, on_step: Callable[[], None]) -> None:
        self.on_step = on_step
        self.calls: dict[int, int] = {}
        self.steps = 0
        self.depth = 0

    def watch_imports(self) -> None:
        patches = dict.fromkeys(KERAS_MODULES, self.patch_keras)
        patches["torch.optim.optimizer"] = self.patch_torch
        for name in patches.keys() & sys.modules.keys():
            patches[name](sys.modules[name])
        sys.meta_path.insert(0, ImportWatcher(patches))

    def patch_keras(self, module: ModuleType) -> None:
        if hasattr(module, "CallbackList"):
            self.count_calls(module.CallbackList, "on_train_batch_end", self.count)

    # PyTorch 1 has no hook for all optimizers, and that of PyTorch 2 runs inside a traced range.
    def patch_torch(self, module: ModuleType) -> None:
        # An optimizer that is unpickled, as from a checkpoint, passes only through the second.
        for name in ("__init__", "__setstate__"):
            self.count_steps_after(module.Optimizer, name)

    def count_steps_after(self, base: type, name: str) -> None:
        initialize = getattr(base, name)

        def count(optimizer: object) -> None:  # _disable_dynamo takes no method
            self.count(optimizer)

        @functools.wraps(initialize)
        def initialize_and_count(optimizer: object, *args: object, **kwargs: object) -> None:
            initialize(optimizer, *args, **kwargs)
            not_compiled = getattr(sys.modules["torch"], "_disable_dynamo", lambda call: call)
            self.count_calls(type(optimizer), "step", not_compiled(count))

        setattr(base, name, initialize_and_count)

    def count_calls(self, owner: type, name: str, count: Callable[[object], None]) -> None:
        method = getattr(owner, name, None)
        if method is None or hasattr(method, "counted_by_sweep"):
            return

        @functools.wraps(method)
        def counted(instance: object, *args: object, **kwargs: object) -> object:
            # An optimizer may call that of its base class, or one that it holds.
            self.depth += 1
            try:
                result = method(instance, *args, **kwargs)
            finally:
                self.depth -= 1
            if self.depth == 0:
                count(instance)
            return result

        vars(counted)["counted_by_sweep"] = True
        setattr(owner, name, counted)

    def count(self, instance: object) -> None:
        # A new optimizer, or a new call of fit, goes on from the steps so far.
        calls = self.calls.get(id(instance), max(self.steps - 1, 0)) + 1
        self.calls[id(instance)] = calls
        if calls > self.steps:
            self.steps = calls
            self.on_step()


class ImportWatcher:
    """Patches modules right after the program has imported them."""

    def __init__(self, patches: Mapping[str, Callable[[ModuleType], None]]) -> None:
        self.patches = patches

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in self.patches:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                self.patch_after_loading(spec)
                return spec
        return None

    def patch_after_loading(self, spec: ModuleSpec) -> None:
        if spec.loader is None or not hasattr(spec.loader, "exec_module"):
            return
        load = spec.loader.exec_module

        def load_and_patch(module: ModuleType) -> None:
            load(module)
            if module.__name__ == spec.name:
                self.patches[spec.name](module)

        vars(spec.loader)["exec_module"] = load_and_patch
