//! The functions of `rocarray::device` that the back ends implement themselves.

use super::method::unknown;
use super::value::{Place, Range, Value};
use super::{Flow, Lowering};
use crate::base::element::{Scalar, Type};
use crate::ir::{BOOL, BinOp, Id, Op, Space, Stmt, Temp, USIZE};

const IDS: [(&str, Id); 6] = [
    ("global_id", Id::Global),
    ("global_size", Id::GlobalSize),
    ("local_id", Id::Local),
    ("group_id", Id::Group),
    ("group_size", Id::GroupSize),
    ("group_count", Id::GroupCount),
];

impl Lowering {
    pub(super) fn intrinsic(
        &mut self,
        name: &'static str,
        args: Vec<Value>,
        result: &Type,
    ) -> Flow {
        let of_groups = ["local_", "group_", "shared", "barrier", "lane_", "wave_"];
        if of_groups.iter().any(|prefix| name.starts_with(prefix)) {
            self.program.needs_groups.get_or_insert((name, *self.site));
        }
        if let Some(&(_, id)) = IDS.iter().find(|(known, _)| *known == name) {
            let axes = [0, 1, 2].map(|axis| self.define(USIZE, Op::Id(id, axis)).into());
            return Ok(Value::Parts(result.clone(), axes.into()));
        }
        let op = match (name, &args[..]) {
            ("shared" | "shared_slice", []) => return Ok(self.shared_memory(result)),
            ("lane_id", []) => Op::Lane,
            ("wave_size", []) => Op::WaveSize,
            ("load_wide" | "store_wide", [slice, start, values @ ..]) => {
                return self.wide(slice, start, values.first(), result);
            }
            ("erf" | "erfc" | "gamma" | "ln_gamma" | "rsqrt", [x]) => {
                Op::Call(name, vec![self.whole(x)?])
            }
            ("fence_group" | "fence_device" | "fence_system", []) => Op::Fence(name),
            ("prefetch", [element]) => {
                let element = self.peel(Place::Value(element.clone()))?;
                Op::Prefetch(self.whole(&self.borrow(element))?)
            }
            (_, [target, operands @ ..]) if name.starts_with("atomic_") => {
                let target = self.peel(Place::Value(target.clone()))?;
                let target = self.borrow(target);
                Op::Atomic(
                    name,
                    [&target]
                        .into_iter()
                        .chain(operands)
                        .map(|x| self.whole(x))
                        .collect::<Flow<_>>()?,
                )
            }
            _ if name.starts_with("barrier") => {
                self.program.barriers = true;
                Op::Barrier(name, args.first().map(|vote| self.whole(vote)).transpose()?)
            }
            _ => return self.wave(name, &args),
        };
        Ok(self.define(result.clone(), op).into())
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
        let range = Range { start: Some(start), end: Some(end), inclusive: false, step: None };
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

    fn wave(&mut self, name: &'static str, args: &[Value]) -> Flow {
        self.program.waves = true;
        let ballot = |this: &mut Self, vote| this.define(USIZE, Op::Ballot(vote));
        Ok(Value::Temp(match (name, args) {
            ("wave_active_mask", []) => self.define(USIZE, Op::ActiveMask),
            ("wave_ballot", [vote]) => self.whole(vote).map(|vote| ballot(self, vote))?,
            ("wave_any" | "wave_all", [vote]) => {
                let vote = self.whole(vote)?;
                let (vote, op) = if name == "wave_any" {
                    (vote, BinOp::Ne)
                } else {
                    (self.not(vote), BinOp::Eq)
                };
                let lanes = ballot(self, vote);
                self.with(op, lanes, 0)
            }
            (_, [value, reach]) => {
                return self.whole(reach).and_then(|reach| self.shuffle(name, value, reach));
            }
            _ => return unknown(name),
        }))
    }

    /// Moves each scalar on its own, so that a `bool` from a lane that has failed is still one.
    fn shuffle(&mut self, name: &'static str, value: &Value, reach: Temp) -> Flow {
        let ty = self.type_of(value);
        if !matches!(ty, Type::Scalar(_) | Type::Enum(_)) {
            let parts = self.parts(value)?.into_iter().map(|part| self.shuffle(name, &part, reach));
            return Ok(Value::Parts(ty, parts.collect::<Flow<_>>()?));
        }
        let value = self.whole(value)?;
        let value = if ty == BOOL { self.cast(value, Scalar::U32) } else { value };
        let moved = self.define(self.program.ty(value).clone(), Op::Shuffle(name, value, reach));
        Ok(if ty == BOOL { self.with(BinOp::Ne, moved, 0) } else { moved }.into())
    }
}
