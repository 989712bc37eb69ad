//! Functions for use inside kernels. The prelude has them all.
//!
//! On the host, those that only make sense for a work-item panic.

pub use crate::language::intrinsics::{
    atomic_add, atomic_and, atomic_compare_exchange, atomic_load, atomic_max, atomic_min,
    atomic_or, atomic_store, atomic_sub, atomic_swap, atomic_xor, barrier, barrier_all,
    barrier_any, barrier_count, fence_device, fence_group, fence_system, global_id, global_size,
    group_count, group_id, group_max, group_min, group_prefix_sum, group_reduce, group_scan,
    group_size, group_sum, lane_id, load_wide, local_id, shared, shared_slice, store_wide,
    wave_active_mask, wave_all, wave_any, wave_ballot, wave_max, wave_min, wave_prefix_sum,
    wave_reduce, wave_scan, wave_shuffle, wave_shuffle_down, wave_shuffle_up, wave_shuffle_xor,
    wave_size, wave_sum,
};

macro_rules! math_functions {
    ($($variant:ident $name:ident $docs:tt)*) => {
        pub use crate::language::intrinsics::{$($name),*};
    };
}

rocarray_macros::operations!(math_functions, function);
