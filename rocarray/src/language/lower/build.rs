//! Gives [`Lowering`] the fields and methods of its [`Builder`].

use std::ops::{Deref, DerefMut};

use super::value::Value;
use super::{Flow, Lowering};
use crate::base::element::Type;
use crate::ir::{Block, Builder, Op, Space, Temp};
use crate::runtime::Site;

impl Deref for Lowering {
    type Target = Builder;

    fn deref(&self) -> &Builder {
        &self.builder
    }
}

impl DerefMut for Lowering {
    fn deref_mut(&mut self) -> &mut Builder {
        &mut self.builder
    }
}

/// A call through `DerefMut` borrows `self` before it evaluates its arguments, which then cannot
/// read `self`. An inherent method has no such limit.
macro_rules! forward {
    ($($name:ident($($param:ident: $ty:ty),*);)*) => {$(
        pub(super) fn $name(&mut self, $($param: $ty),*) -> Temp {
            self.builder.$name($($param),*)
        }
    )*};
}

impl Lowering {
    forward! {
        temp(ty: Type, op: Op, space: Space);
        define(ty: Type, op: Op);
        variable(ty: &Type);
        usize(value: usize);
        zero(ty: &Type);
    }

    /// Says where the code that follows comes from.
    pub(super) fn at(&mut self, site: &'static Site) {
        self.builder.at(self.frame.caller.unwrap_or(site));
    }

    pub(super) fn store(&mut self, address: Temp, value: &Value) -> Flow<()> {
        let value = self.whole(value)?;
        self.write_to(address, value);
        Ok(())
    }

    /// Collects what `build` appends, apart from the current block.
    pub(super) fn detached<T>(&mut self, build: impl FnOnce(&mut Self) -> T) -> (Block, T) {
        let outer = self.begin_block();
        let built = build(self);
        (self.end_block(outer), built)
    }
}
