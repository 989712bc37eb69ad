//! Turns a closure over plain numbers into a scalar or a vector instruction.

use std::array::from_fn;
use std::collections::HashMap;
use std::sync::Arc;

use super::{Action, infallible, unknown};
use crate::Result;
use crate::lanes::{self, Destination};
use crate::syntax::{Instruction, Operand, Place};
use crate::value::{Kind, Value};
use crate::wave::{Half, Wave};

type Builder = Arc<dyn Fn(&mut Instruction) -> Result<Action> + Send + Sync>;

/// Instructions by name. Each method takes a list of names with spaces between them. A name that
/// ends in `+clamp` is an integer instruction with that modifier, which makes it saturate.
#[derive(Default)]
pub struct Table(HashMap<String, Builder>);

impl Table {
    /// An instruction that builds its own action.
    pub fn special(
        &mut self,
        names: &str,
        builder: impl Fn(&mut Instruction) -> Result<Action> + Send + Sync + 'static,
    ) {
        self.insert(names, Arc::new(builder));
    }

    fn insert(&mut self, names: &str, builder: Builder) {
        for name in names.split_whitespace() {
            assert!(self.0.insert(name.into(), builder.clone()).is_none(), "{name} has two rows");
        }
    }

    /// An instruction that applies `operation` in each active lane. A `bool` is the lane's bit of
    /// a mask.
    pub fn vector<Sources>(&mut self, names: &str, operation: impl Operation<Sources>) {
        self.special(names, move |instruction| operation.on_vectors(instruction));
    }

    /// An instruction of the scalar unit. A `bool` is the condition code. A source beyond those
    /// that the instruction lists is the old value of its destination.
    pub fn scalar<Sources>(&mut self, names: &str, operation: impl Operation<Sources>) {
        self.special(names, move |instruction| operation.on_scalars(instruction));
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub fn build(&self, instruction: &mut Instruction) -> Result<Action> {
        let saturating = format!("{}+clamp", instruction.name);
        if self.has(&saturating) && instruction.take_flag("clamp") {
            return self.0[&saturating](instruction);
        }
        self.0.get(&instruction.name).map_or_else(unknown, |builder| builder(instruction))
    }
}

/// What an operation gives: a number, a `bool`, or a number and a `bool`.
pub trait Output: Copy + 'static {
    type Number: Value;
    const HAS_NUMBER: bool;
    const HAS_FLAG: bool;

    fn split(self) -> (Self::Number, bool);
}

impl<T: Value> Output for T {
    type Number = T;
    const HAS_NUMBER: bool = T::BITS > 1;
    const HAS_FLAG: bool = T::BITS == 1;

    fn split(self) -> (T, bool) {
        (self, self.bits() != 0)
    }
}

impl<T: Value> Output for (T, bool) {
    type Number = T;
    const HAS_NUMBER: bool = true;
    const HAS_FLAG: bool = true;

    fn split(self) -> (T, bool) {
        self
    }
}

/// A closure of one to four [`Value`]s.
pub trait Operation<Sources>: Copy + Send + Sync + 'static {
    fn on_vectors(self, instruction: &mut Instruction) -> Result<Action>;
    fn on_scalars(self, instruction: &mut Instruction) -> Result<Action>;
}

macro_rules! operation {
    ($($source:ident: $ty:ident = $index:literal),*) => {
        impl<F, R: Output, $($ty: Value),*> Operation<($($ty,)*)> for F
        where
            F: Fn($($ty),*) -> R + Copy + Send + Sync + 'static,
        {
            fn on_vectors(self, instruction: &mut Instruction) -> Result<Action> {
                let count = [$($index),*].len();
                each_half(instruction, count, Box::new(move |wave, sources, half| {
                    $(let $source = lanes::read::<$ty>(wave, &sources[$index], $index + 1, half);)*
                    from_fn(|lane| self($($source[lane]),*))
                }))
            }

            fn on_scalars(self, instruction: &mut Instruction) -> Result<Action> {
                let (to, [$($source),*]) = scalar_operands(instruction, R::HAS_NUMBER, [$($ty::BITS),*])?;
                Ok(infallible(move |wave| {
                    let (number, flag) = self($(wave.scalar::<$ty>(&$source)),*).split();
                    if R::HAS_NUMBER {
                        wave.set_scalar(to, number);
                    }
                    if R::HAS_FLAG {
                        wave.scc = flag;
                    }
                }))
            }
        }
    };
}
operation!(a: A = 0);
operation!(a: A = 0, b: B = 1);
operation!(a: A = 0, b: B = 1, c: C = 2);
operation!(a: A = 0, b: B = 1, c: C = 2, d: D = 3);

/// The register to write, and the operand for each source of the given width.
fn scalar_operands<const N: usize>(
    instruction: &Instruction,
    has_destination: bool,
    widths: [u32; N],
) -> Result<(usize, [Operand; N])> {
    let mut listed = instruction.operands.iter().copied();
    let to = if has_destination { listed.next() } else { None };
    let sources =
        widths.map(|bits| if bits == 1 { Some(Place::Scc.into()) } else { listed.next().or(to) });
    if listed.next().is_some() || sources.iter().any(Option::is_none) {
        return Err("an unknown number of operands".into());
    }
    Ok((to.map_or(0, |to| to.register()), sources.map(Option::unwrap)))
}

/// Gives the results of one half of a wave, from the source operands.
type Compute<R> = Box<dyn Fn(&Wave, &[Operand], usize) -> Half<R>>;

fn each_half<R: Output>(
    instruction: &mut Instruction,
    count: usize,
    compute: Compute<R>,
) -> Result<Action> {
    let destinations = usize::from(R::HAS_NUMBER) + usize::from(R::HAS_FLAG);
    if instruction.operands.len() != destinations + count {
        return Err("an unknown number of operands".into());
    }
    let mut to = Destination { operand: instruction.operands[0], factor: 1.0, clamp: false };
    if R::Number::KIND == Kind::Float {
        to.clamp = instruction.take_flag("clamp");
        to.factor = instruction.take_number("mul").unwrap_or(1) as f32
            / instruction.take_number("div").unwrap_or(1) as f32;
    }
    let mask_register = instruction.operands[destinations - 1].register();
    let sources = instruction.operands[destinations..].to_vec();
    Ok(infallible(move |wave| {
        let (active, mut flags) = (wave.exec() & !wave.disabled, 0);
        for half in 0..2 {
            let active = (active >> (32 * half)) as u32;
            if active == 0 {
                continue;
            }
            let results = compute(wave, &sources, half);
            if R::HAS_NUMBER {
                lanes::write(wave, &to, half, active, &from_fn(|lane| results[lane].split().0));
            }
            if R::HAS_FLAG {
                let set = lanes::to_mask(&from_fn(|lane| results[lane].split().1));
                flags |= u64::from(set & active) << (32 * half);
            }
        }
        // The mask is written last, since its register may be a source of the second half.
        if R::HAS_FLAG {
            wave.set_mask(mask_register, flags);
        }
    }))
}
