//! The kernel language: its syntax tree, its built-in functions, and its lowering to the IR.
//!
//! The macros give a [`tree`], whose types rustc fills in through [`probe`]. [`lower`] inlines it
//! into one [`Program`](crate::ir::Program).

pub(crate) mod comparisons;
pub(crate) mod intrinsics;
pub(crate) mod lower;
mod operand;
pub(crate) mod operators;
pub(crate) mod probe;
pub(crate) mod reason;
pub(crate) mod tree;

pub use operand::Operand;
