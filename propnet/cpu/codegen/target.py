"""The instruction set that code is generated for."""

from dataclasses import dataclass

import llvmlite.binding as llvm


@dataclass(frozen=True)
class Target:
    triple: str
    cpu: str
    features: str

    @classmethod
    def of_this_machine(cls) -> "Target":
        try:
            features = llvm.get_host_cpu_features().flatten()
        except RuntimeError:  # LLVM cannot list them on every system
            features = ""
        return cls(llvm.get_process_triple(), llvm.get_host_cpu_name(), features)

    def has(self, feature: str) -> bool:
        return f"+{feature}" in self.features.split(",")

    @property
    def vector_bits(self) -> int:
        return 512 if self.has("avx512f") else 256 if self.has("avx") else 128

    @property
    def is_ternary(self) -> bool:
        """Whether any function of three inputs is one instruction."""
        return self.vector_bits == 512

    def machine(self) -> llvm.TargetMachine:
        llvm.initialize_all_targets()
        llvm.initialize_all_asmprinters()
        llvm.initialize_native_asmparser()
        target = llvm.Target.from_triple(self.triple)
        return target.create_target_machine(
            self.cpu, self.features, opt=1, reloc="pic", codemodel="small", jit=True
        )
