//! What a kernel takes and uses, as its code object records it.

/// One kernel of a [`CodeObject`](crate::CodeObject).
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct KernelResources {
    /// The kernel's symbol, which is mangled unless the kernel is `extern "C"`.
    pub name: String,
    /// Registers for each work-item. On CDNA this includes the accumulation registers.
    pub vector_registers: usize,
    /// Registers for each wave. Zero on NVIDIA.
    pub scalar_registers: usize,
    /// Vector registers that did not fit and were spilled. NVIDIA does not record this.
    pub spilled_registers: usize,
    /// Bytes of statically sized shared memory for each group.
    pub shared_bytes: usize,
    /// Bytes of stack for each work-item.
    pub scratch_bytes: usize,
    /// Work-items in a wave.
    pub wave_size: usize,
    /// The largest group that the kernel was compiled for.
    pub max_group_size: usize,
    /// The arguments that a launch passes, in order.
    pub arguments: Vec<Argument>,
    /// The arguments that AMD's runtime adds, such as `hidden_hostcall_buffer`.
    pub hidden_arguments: Vec<String>,
}

/// One argument of a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Argument {
    /// Its first byte in the block of arguments.
    pub offset: usize,
    /// Its size in bytes.
    pub size: usize,
    /// Whether it is a pointer.
    pub kind: ArgumentKind,
}

/// What an [`Argument`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ArgumentKind {
    /// A pointer to device memory.
    Pointer,
    /// A number or a struct.
    Value,
    /// The code object does not say, as is usual on NVIDIA.
    Unknown,
}
