//! The operators, and the kinds of operation through which work-items communicate.

/// An operator with two operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "each variant is the Rust operator of its name")]
pub enum BinOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    BitAnd,
    BitOr,
    BitXor,
    Shl,
    Shr,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

impl BinOp {
    /// The spelling, which is the same in Rust and in C++.
    pub(crate) fn symbol(self) -> &'static str {
        ["+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>", "==", "!=", "<", "<=", ">", ">="]
            [self as usize]
    }

    /// For a comparison of integers, the one that holds when it does not.
    pub(crate) fn negated(self) -> Option<Self> {
        let pairs = [(Self::Eq, Self::Ne), (Self::Lt, Self::Ge), (Self::Le, Self::Gt)];
        pairs
            .into_iter()
            .flat_map(|(a, b)| [(a, b), (b, a)])
            .find(|pair| pair.0 == self)
            .map(|p| p.1)
    }
}

impl Barrier {
    pub fn orders_memory(self) -> bool {
        self != Self::RollCall
    }
}

/// Defines an enum whose variants each stand for one function of the C++ prelude.
macro_rules! functions {
    ($($(#[$doc:meta])* $kind:ident { $($variant:ident = $name:literal,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(crate) enum $kind {
            $($variant,)*
        }

        impl $kind {
            /// The name of the function in the prelude.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    )*};
}

functions! {
    /// A relaxed atomic operation. All but `Store` return the old value.
    Atomic {
        Add = "atomic_add",
        Sub = "atomic_sub",
        Min = "atomic_min",
        Max = "atomic_max",
        And = "atomic_and",
        Or = "atomic_or",
        Xor = "atomic_xor",
        Swap = "atomic_swap",
        CompareExchange = "atomic_compare_exchange",
        Load = "atomic_load",
        Store = "atomic_store",
    }

    /// A barrier of the group. All but `Plain` take a vote, and give every work-item the result. That of
    /// a `RollCall` is whether the whole group has come.
    Barrier {
        Plain = "barrier",
        Count = "barrier_count",
        Any = "barrier_any",
        All = "barrier_all",
        RollCall = "barrier_count",
    }

    /// The work on tiles that each back end does in its own way; see `codegen/prelude/tiles`. Those that
    /// write do so through their first operand.
    TileOp {
        ReadBlock = "read_block",
        WriteCell = "write_cell",
        CopyIn = "copy_in",
        Afresh = "afresh",
        BeginChunk = "begin_chunk",
        EndChunk = "end_chunk",
        CopyOut = "copy_out",
        PlaceRun = "place_run",
        TakeRun = "take_run",
        EndBatch = "end_batch",
        AwaitBatches = "await_batches",
        AwaitCopies = "await_copies",
        StartProduct = "start_product",
        FinishProduct = "finish_product",
    }

    /// A memory fence, by who must see the work-item's accesses in order.
    Fence {
        Group = "fence_group",
        Device = "fence_device",
        System = "fence_system",
    }

    /// A shuffle, by how each lane finds the lane that it reads.
    Shuffle {
        Index = "wave_shuffle",
        Up = "wave_shuffle_up",
        Down = "wave_shuffle_down",
        Xor = "wave_shuffle_xor",
    }
}
