//! Writing an expression into an existing array.

use super::copy::copy_across;
use super::expr::lazy::{Old, Operand};
use super::expr::node::here;
use super::layout::Layout;
use super::methods::example;
use super::owned::RocArray;
use super::slice::SliceItem;
use super::view::{ArrayView, ArrayViewMut};
use crate::fusion::Write;
use crate::launch::arrays::AsArray;
use crate::runtime::profile;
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
                // SAFETY: the types agree, and the exclusive borrow keeps all else from the elements.
                unsafe { source.into_expr().write_to(self.raw(), Write::Replace) }
            }

            /// Like [`assign`](Self::assign), from an array or a view on any device. Both may have any
            /// strides, and nothing is taken from a pool. Between GPUs of one vendor the copy is queued,
            /// on each device's current stream. Any other copy between devices waits.
            #[doc = example!($docs
                                        "let elsewhere = RocArray::from(&[7, 8]).to_device(&Device::cpu())?;"
                                        "m.slice_mut(s![.., 0])?.copy_from(&elsewhere)?;"
                                        "assert_eq!(m.to_vec()?, [7, 2, 3, 8, 5, 6]);")]
            #[track_caller]
            pub fn copy_from(&mut self, source: &impl AsArray<T>) -> Result<()> {
                let (_call, source) = (profile::call(), ArrayView::of(source));
                if source.device() == self.device() {
                    return self.assign(&source);
                }
                let source = here(source.assigned_to(self.shape()))?;
                // SAFETY: the shapes agree, the source is borrowed, and `self` is borrowed exclusively.
                unsafe { copy_across::<T>(self.raw(), source.raw()) }
            }

            /// Like [`assign`](Self::assign), for the elements that [`s!`](crate::s) selects.
            #[doc = example!($docs
                                        "m.assign_at(s![.., 1..], &RocArray::from(&[7, 8]))?;"
                                        "assert_eq!(m.to_vec()?, [1, 7, 8, 4, 7, 8]);")]
            #[track_caller]
            pub fn assign_at<'e>(&mut self, items: impl AsRef<[SliceItem]>, source: impl Operand<'e, T>) -> Result<()> {
                here(self.slice_mut(items))?.assign(source)
            }

            /// Overwrites the elements with an expression in their old values. As in NumPy, those are
            /// all read before any is written. That takes a temporary array only if some position
            /// reads an element that another writes.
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
                // borrow, and it cannot leave this thread.
                unsafe { source.write_to(view, Write::Update) }
            }

            /// Like [`update`](Self::update), for the elements that [`s!`](crate::s) selects. The
            /// closure gets the whole old array.
            #[doc = example!($docs
                                        "m.update_at(s![.., 1..], |m| m.at(s![.., ..-1]))?;"
                                        "assert_eq!(m.to_vec()?, [1, 1, 2, 4, 4, 5]);")]
            #[track_caller]
            pub fn update_at<'e, R: Operand<'e, T>>(
                &'e mut self,
                items: impl AsRef<[SliceItem]>,
                new: impl FnOnce(Old<'e, T>) -> R,
            ) -> Result<()> {
                let view = Self::raw(self);
                let part = here(Layout::of(view).slice(items.as_ref()))?;
                let source = new(Old::new(view)).into_expr();
                // SAFETY: as in `update`, of some of the elements.
                unsafe { source.write_to(part.over(view.buffer), Write::Update) }
            }
        }
    };
}

assignments!(RocArray<T>, shown);
assignments!(ArrayViewMut<'_, T>, hidden);
