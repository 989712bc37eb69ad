//! Writing an expression into an existing array.

use super::methods::example;
use super::{ArrayViewMut, Old, Operand, RocArray, plan};
use crate::launch::arrays::AsArray;
use crate::{Element, Result};

macro_rules! assignments {
    ($t:ty, $docs:ident) => {
        impl<T: Element> $t {
            /// Overwrites the elements with a scalar, an array or an expression, which broadcasts
            /// to this shape once any extra leading axes of length 1 are dropped. The borrow checker
            /// keeps it from reading this array: see [`update`](Self::update).
            #[doc = example!($docs
                                        "m.assign(&RocArray::from(&[7, 8, 9]) * 10)?;"
                                        "m.slice_mut(s![.., 0])?.assign(0)?;"
                                        "assert_eq!(m.to_vec()?, [0, 80, 90, 0, 80, 90]);")]
            #[track_caller]
            pub fn assign<'e>(&mut self, source: impl Operand<'e, T>) -> Result<()> {
                let (source, out) = (source.into_expr(), self.raw());
                let overwrite = out.buffer.overwrite(out.len() * size_of::<T>());
                // SAFETY: the types agree, and the exclusive borrow keeps all else from the elements.
                overwrite.end(unsafe { plan::evaluate(source.root()?, out) })
            }

            /// Overwrites the elements with an expression in their old values. A reduction of the
            /// old values sees all of them as they were.
            #[doc = example!($docs
                                        "m.update(|m| m * m - m.max_all())?;"
                                        "assert_eq!(m.to_vec()?, [-5, -2, 3, 10, 19, 30]);")]
            #[track_caller]
            pub fn update<'e, R: Operand<'e, T>>(
                &'e mut self,
                new: impl FnOnce(Old<'e, T>) -> R,
            ) -> Result<()> {
                let view = Self::raw(self);
                let source = new(Old::new(view)).into_expr();
                // SAFETY: the types agree. Only `Old` reaches the elements during the exclusive
                // borrow, as exactly this view, and it cannot leave this thread.
                unsafe { plan::evaluate(source.root()?, view) }
            }
        }
    };
}

assignments!(RocArray<T>, shown);
assignments!(ArrayViewMut<'_, T>, hidden);
