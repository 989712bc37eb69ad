//! The functions of `rocarray::device` that the back ends implement themselves.

use super::method::unknown;
use super::tiles::TileKind;
use super::value::{Place, Range, Value};
use super::{Flow, Lowering};
use crate::base::element::{Scalar, Type};
use crate::base::operation::Operation;
use crate::ir::{
    Atomic, BOOL, Barrier, BinOp, Fence, Id, Op, Shuffle, Space, Stmt, Temp, TileOp, USIZE,
};

/// What an [`Intrinsic`] lowers to.
#[derive(Clone, Copy)]
enum Kind {
    Id(Id),
    Shared,
    Lane,
    WaveSize,
    Wide,
    Prefetch,
    /// The function of the same name in the C++ prelude.
    Math,
    Fence(Fence),
    Atomic(Atomic),
    Barrier(Barrier),
    ActiveMask,
    Ballot,
    Any,
    All,
    Shuffle(Shuffle),
    Tile(TileKind),
}

impl Kind {
    fn needs_groups(self) -> bool {
        match self {
            Self::Id(id) => !matches!(id, Id::Global | Id::GlobalSize),
            Self::Wide | Self::Prefetch | Self::Math | Self::Fence(_) | Self::Atomic(_) => false,
            Self::Shared | Self::Lane | Self::WaveSize | Self::Barrier(_) | Self::Tile(_) => true,
            Self::ActiveMask | Self::Ballot | Self::Any | Self::All | Self::Shuffle(_) => true,
        }
    }
}

macro_rules! table {
    ($($name:ident => $kind:expr,)*) => {
        /// A function that the back ends implement themselves.
        #[derive(Clone, Copy)]
        #[allow(non_camel_case_types, missing_docs, reason = "each is the function of its name")]
        pub enum Intrinsic {
            $($name,)*
            /// A free function in the table of operations.
            Math(Operation),
        }

        impl Intrinsic {
            fn name_and_kind(self) -> (&'static str, Kind) {
                match self {
                    $(Self::$name => (stringify!($name), $kind),)*
                    Self::Math(operation) => (operation.name(), Kind::Math),
                }
            }
        }
    };
}

/// Gives each math function a constant of its name, to go with the other intrinsics' variants.
macro_rules! math {
    ($($variant:ident $name:ident $docs:tt)*) => {
        #[allow(non_upper_case_globals)]
        impl Intrinsic {
            $(pub(crate) const $name: Self = Self::Math(Operation::$variant);)*
        }
    };
}

rocarray_macros::operations!(math, function);

table! {
    global_id => Kind::Id(Id::Global),
    global_size => Kind::Id(Id::GlobalSize),
    local_id => Kind::Id(Id::Local),
    group_id => Kind::Id(Id::Group),
    group_size => Kind::Id(Id::GroupSize),
    group_count => Kind::Id(Id::GroupCount),
    shared => Kind::Shared,
    shared_slice => Kind::Shared,
    scratch => Kind::Shared,
    lane_id => Kind::Lane,
    wave_size => Kind::WaveSize,
    load_wide => Kind::Wide,
    store_wide => Kind::Wide,
    prefetch => Kind::Prefetch,
    fence_group => Kind::Fence(Fence::Group),
    fence_device => Kind::Fence(Fence::Device),
    fence_system => Kind::Fence(Fence::System),
    atomic_add => Kind::Atomic(Atomic::Add),
    atomic_sub => Kind::Atomic(Atomic::Sub),
    atomic_min => Kind::Atomic(Atomic::Min),
    atomic_max => Kind::Atomic(Atomic::Max),
    atomic_and => Kind::Atomic(Atomic::And),
    atomic_or => Kind::Atomic(Atomic::Or),
    atomic_xor => Kind::Atomic(Atomic::Xor),
    atomic_swap => Kind::Atomic(Atomic::Swap),
    atomic_compare_exchange => Kind::Atomic(Atomic::CompareExchange),
    atomic_load => Kind::Atomic(Atomic::Load),
    atomic_store => Kind::Atomic(Atomic::Store),
    barrier => Kind::Barrier(Barrier::Plain),
    meet => Kind::Barrier(Barrier::Plain),
    barrier_count => Kind::Barrier(Barrier::Count),
    barrier_any => Kind::Barrier(Barrier::Any),
    barrier_all => Kind::Barrier(Barrier::All),
    wave_active_mask => Kind::ActiveMask,
    wave_ballot => Kind::Ballot,
    wave_any => Kind::Any,
    wave_all => Kind::All,
    wave_shuffle => Kind::Shuffle(Shuffle::Index),
    wave_shuffle_up => Kind::Shuffle(Shuffle::Up),
    wave_shuffle_down => Kind::Shuffle(Shuffle::Down),
    wave_shuffle_xor => Kind::Shuffle(Shuffle::Xor),
    tile_block => Kind::Tile(TileKind::Block),
    agree => Kind::Tile(TileKind::Agree),
    roll_call => Kind::Tile(TileKind::RollCall),
    has_cores => Kind::Tile(TileKind::HasCores),
    multiply_add => Kind::Tile(TileKind::MultiplyAdd),
    read_block => Kind::Tile(TileKind::Op(TileOp::ReadBlock)),
    write_cell => Kind::Tile(TileKind::Op(TileOp::WriteCell)),
    copy_in => Kind::Tile(TileKind::Op(TileOp::CopyIn)),
    has_chunks => Kind::Tile(TileKind::HasChunks),
    is_aligned => Kind::Tile(TileKind::IsAligned),
    afresh => Kind::Tile(TileKind::Op(TileOp::Afresh)),
    begin_chunk => Kind::Tile(TileKind::Op(TileOp::BeginChunk)),
    end_chunk => Kind::Tile(TileKind::Op(TileOp::EndChunk)),
    copy_out => Kind::Tile(TileKind::Op(TileOp::CopyOut)),
    end_batch => Kind::Tile(TileKind::Op(TileOp::EndBatch)),
    await_batches => Kind::Tile(TileKind::Op(TileOp::AwaitBatches)),
    start_product => Kind::Tile(TileKind::Op(TileOp::StartProduct)),
    finish_product => Kind::Tile(TileKind::Op(TileOp::FinishProduct)),
}

impl Lowering {
    pub(super) fn intrinsic(
        &mut self,
        function: Intrinsic,
        args: Vec<Value>,
        result: &Type,
    ) -> Flow {
        let ((name, kind), site) = (function.name_and_kind(), *self.site);
        if kind.needs_groups() {
            self.program.needs_groups.get_or_insert((name, site));
        }
        let op = match (kind, &args[..]) {
            (Kind::Id(id), []) => {
                let axes = [0, 1, 2].map(|axis| self.define(USIZE, Op::Id(id, axis)).into());
                return Ok(Value::Parts(result.clone(), axes.into()));
            }
            (Kind::Shared, []) => return Ok(self.shared_memory(result)),
            (Kind::Tile(kind), _) => return self.tile_intrinsic(kind, &args, result),
            (Kind::Lane, []) => Op::Lane,
            (Kind::WaveSize, []) => Op::WaveSize,
            (Kind::Wide, [slice, start, values @ ..]) => {
                return self.wide(slice, start, values.first(), result);
            }
            (Kind::Math, [x]) => Op::Call(name, vec![self.whole(x)?]),
            (Kind::Fence(scope), []) => Op::Fence(scope),
            (Kind::Prefetch, [element]) => Op::Prefetch(self.address(element)?),
            (Kind::Atomic(kind), [target, values @ ..]) => {
                let mut operands = vec![self.address(target)?];
                for value in values {
                    operands.push(self.whole(value)?);
                }
                Op::Atomic(kind, operands)
            }
            (Kind::Barrier(kind), vote) => {
                self.program.barriers = true;
                Op::Barrier(kind, vote.first().map(|vote| self.whole(vote)).transpose()?)
            }
            _ => return self.wave(name, kind, &args),
        };
        let (operands, value) = (op.operands(), self.define(result.clone(), op));
        match kind {
            Kind::Math => _ = self.watched(name, value, &operands),
            Kind::Atomic(Atomic::Add) => self.watch_atomic(BinOp::Add, value, operands[1]),
            Kind::Atomic(Atomic::Sub) => self.watch_atomic(BinOp::Sub, value, operands[1]),
            _ => {}
        }
        Ok(value.into())
    }

    /// The address behind one or more references.
    fn address(&mut self, reference: &Value) -> Flow<Temp> {
        let target = self.peel(Place::Value(reference.clone()))?;
        self.whole(&self.borrow(target))
    }

    fn shared_memory(&mut self, ty: &Type) -> Value {
        let is_slice = matches!(ty, Type::Slice(_));
        let key = (*self.site, ty.clone());
        let pointer = self.shared.get(&key).copied().unwrap_or_else(|| {
            self.temp(
                if is_slice { ty.part(0) } else { ty.clone() },
                Op::Shared(is_slice),
                Space::Shared,
            )
        });
        self.shared.insert(key, pointer);
        if !is_slice {
            return pointer.into();
        }
        let len = self.define(USIZE, Op::SharedLen);
        self.slice(pointer, len)
    }

    fn wide(
        &mut self,
        slice: &Value,
        start: &Value,
        values: Option<&Value>,
        result: &Type,
    ) -> Flow {
        let ty = values.map_or(result.clone(), |values| self.type_of(values));
        let base = self.peel(Place::Value(slice.clone()))?;
        let (len, start, width) =
            (self.len(&base)?, self.whole(start)?, self.usize(ty.parts().len()));
        let end = self.call("saturating_add", &[start, width]);
        let range = Range { start: Some(start), end: Some(end), inclusive: false };
        let part = self.subslice(&base, len, range, true)?.place;
        let address = self.first(&part)?;
        Ok(match values {
            _ if ty.parts().is_empty() => self.zero(result).into(),
            None => self.define(ty, Op::LoadWide(address)).into(),
            Some(values) => {
                let value = self.whole(values)?;
                self.block.push(Stmt::StoreWide { address, value });
                Value::unit()
            }
        })
    }

    fn wave(&mut self, name: &'static str, kind: Kind, args: &[Value]) -> Flow {
        self.program.waves = true;
        let ballot = |this: &mut Self, vote| this.define(USIZE, Op::Ballot(vote));
        Ok(Value::Temp(match (kind, args) {
            (Kind::ActiveMask, []) => self.define(USIZE, Op::ActiveMask),
            (Kind::Ballot, [vote]) => self.whole(vote).map(|vote| ballot(self, vote))?,
            (Kind::Any | Kind::All, [vote]) => {
                let vote = self.whole(vote)?;
                let (vote, op) = if matches!(kind, Kind::Any) {
                    (vote, BinOp::Ne)
                } else {
                    (self.not(vote), BinOp::Eq)
                };
                let lanes = ballot(self, vote);
                self.with(op, lanes, 0)
            }
            (Kind::Shuffle(kind), [value, reach]) => {
                return self.whole(reach).and_then(|reach| self.shuffle(kind, value, reach));
            }
            _ => return unknown(name),
        }))
    }

    /// Moves each scalar on its own, so that a `bool` from a lane that has failed is still one.
    fn shuffle(&mut self, kind: Shuffle, value: &Value, reach: Temp) -> Flow {
        let ty = self.type_of(value);
        if !matches!(ty, Type::Scalar(_)) {
            let parts = self.parts(value)?.into_iter().map(|part| self.shuffle(kind, &part, reach));
            return Ok(Value::Parts(ty, parts.collect::<Flow<_>>()?));
        }
        let value = self.whole(value)?;
        let value = if ty == BOOL { self.cast(value, Scalar::U32) } else { value };
        let moved = self.define(self.program.ty(value).clone(), Op::Shuffle(kind, value, reach));
        Ok(if ty == BOOL { self.with(BinOp::Ne, moved, 0) } else { moved }.into())
    }
}
