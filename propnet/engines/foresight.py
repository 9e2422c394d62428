"""What a player that learns needs of the rules, beyond the propnet. It is built in the background."""

from dataclasses import dataclass

from propnet.batch.packed import PackedNet
from propnet.build.build import Build
from propnet.build.stages import (
    CAREFUL,
    GENERAL,
    INSIGHT,
    LOOKAHEAD,
    NATIVE_STEPS,
    STEERED,
    STEERED_NATIVE,
    STEPS,
    AnyStage,
)
from propnet.circuit.features import Features
from propnet.cpu.codegen.lookahead import LookaheadTables, compile_lookahead
from propnet.cpu.codegen.machine_code import LoadedCode, MachineCode
from propnet.cpu.runtime.sliced import SlicedEngine


@dataclass(frozen=True)
class Foresight:
    build: Build
    packed: PackedNet
    is_wanted: bool  # unasked. It takes machine code, and the user may have chosen an engine without.

    def start(self, *, counting_moves: bool) -> None:
        counting: list[AnyStage] = [STEERED, STEERED_NATIVE] if counting_moves else []
        self.build.start(LOOKAHEAD, CAREFUL, *counting, NATIVE_STEPS)

    @property
    def has_ended(self) -> bool:
        """Whether `lookahead` and `careful` would answer at once, if only with an error."""
        return self.build.has_ended(LOOKAHEAD) and self.build.has_ended(CAREFUL)

    def lookahead(self, features: Features | None = None) -> tuple[LookaheadTables, MachineCode]:
        """With the features that the rules suggest, or with others, which are compiled here."""
        if features is None:
            return self.build.result(LOOKAHEAD)
        return compile_lookahead(*self.build.result(INSIGHT), features)

    def careful(self) -> PackedNet | None:
        """The net whose playouts take a win and shun a loss, if the rules make that cheap enough."""
        if not (made := self.build.result(CAREFUL)):
            return None
        build, programs, code = self.build, made[0], LoadedCode(made[1])
        return self.packed.on(
            SlicedEngine(
                lambda: build.result(STEPS), lambda: programs, lambda: build.result(GENERAL), lambda: code
            )
        )

    @property
    def can_count_moves(self) -> bool:
        """Whether `packed.steered` is ready to run at full speed."""
        return self.build.if_ready(STEERED_NATIVE) is not None
