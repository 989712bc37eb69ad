//! The kernel language: its syntax tree, its built-in functions, and its lowering to the IR.
//!
//! The macros give a [`tree`], whose types rustc fills in through [`probe`]. [`lower`] inlines it
//! into one [`Program`](crate::ir::Program).

pub mod from_std;
pub(crate) mod gate;
pub(crate) mod intrinsics;
pub(crate) mod iterators;
mod library;
pub(crate) mod lookup;
pub(crate) mod lower;
pub(crate) mod methods;
pub mod missing;
mod operand;
pub(crate) mod overload;
pub(crate) mod probe;
pub(crate) mod reason;
pub(crate) mod tree;

pub use operand::Operand;
