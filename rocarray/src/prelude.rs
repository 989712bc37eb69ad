//! What most programs need: `use rocarray::prelude::*;`.

pub use crate::device::*;
pub use crate::{Algorithms, Ranks, roc_fn};
pub use crate::{ArrayOps, ComplexOps, Expr, Operand, Reductions, select};
pub use crate::{ArrayView, ArrayViewMut, RocArray, s};
pub use crate::{Complex, DeviceStruct, DeviceValue, Element, bf16, f16};
pub use crate::{Device, Event, Graph, PinnedArray, Stream, synchronize};
pub use crate::{Dim3, Grid, View, ViewMut, roc_device, roc_kernel};
pub use crate::{INFER, LAST, keepdims};
