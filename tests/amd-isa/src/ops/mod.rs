//! What each instruction does, after the pseudo-code of AMD's ISA guides.
//!
//! Most instructions are one row of a `Table`: their names in every generation, and a closure
//! over plain numbers. The closure's types say how the operands are read and written.

mod atomic;
mod compare;
mod control;
mod convert;
mod cross_lane;
mod division;
mod encodings;
mod float;
mod integer;
mod matrix;
mod memory;
mod scalar;
mod table;

use std::sync::LazyLock;

use crate::syntax::Instruction;
use crate::wave::Wave;
use crate::{Result, Target};
use table::Table;

/// An instruction, ready to run. The wave's program counter is already past it.
pub type Action = Box<dyn Fn(&mut Wave) -> Result>;

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let mut table = Table::default();
    compare::define(&mut table);
    control::define(&mut table);
    convert::define(&mut table);
    cross_lane::define(&mut table);
    division::define(&mut table);
    float::define(&mut table);
    integer::define(&mut table);
    matrix::define(&mut table);
    scalar::define(&mut table);
    table
});

/// The action of one line of assembly.
pub fn build(text: &str, target: Target) -> Result<Action> {
    match text.split_once(" :: ") {
        Some((x, y)) => encodings::dual([x, y].map(|text| Instruction::parse(text, target))),
        None => build_parsed(Instruction::parse(text, target)),
    }
}

fn build_parsed(mut instruction: Instruction) -> Result<Action> {
    let action = if control::has_no_effect(&instruction.name) {
        return Ok(infallible(|_| {}));
    } else if instruction.name.starts_with("v_") {
        encodings::vector(&mut instruction)?
    } else if TABLE.has(&instruction.name) {
        TABLE.build(&mut instruction)?
    } else if let Some(vector) = encodings::vector_twin(&instruction.name) {
        encodings::on_scalar_unit(&mut instruction, vector)?
    } else {
        memory::build(&mut instruction)?
    };
    match instruction.modifiers.first() {
        Some((name, _)) => Err(format!("unknown operand or modifier `{name}`").into()),
        None => Ok(action),
    }
}

fn infallible(action: impl Fn(&mut Wave) + 'static) -> Action {
    Box::new(move |wave| {
        action(wave);
        Ok(())
    })
}

fn unknown<T>() -> Result<T> {
    Err("unknown instruction".into())
}
