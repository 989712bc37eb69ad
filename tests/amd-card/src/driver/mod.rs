//! The calls of `/dev/kfd`.

mod abi;
pub mod events;
pub mod memory;

use std::ffi::{c_int, c_void};
use std::slice;

pub use abi::REQUEST_TYPE;
use abi::*;
use amd_isa::{PRIVATE_APERTURE, SHARED_APERTURE};
use libc::{EINVAL, EPERM};

use crate::queues::{self, Ring};
use crate::settings::settings;
use crate::topology::FIRST_GPU_ID;

/// A value, or an `errno`.
pub type Result<T = ()> = std::result::Result<T, c_int>;

/// The index of the card with this id.
fn card(gpu_id: u32) -> Result<usize> {
    let index = gpu_id.wrapping_sub(FIRST_GPU_ID) as usize;
    if index < settings().cards.len() { Ok(index) } else { Err(EINVAL) }
}

/// # Safety
/// `argument` must be what the kernel's interface demands for that call, with the arrays that it
/// points to.
pub unsafe fn call(number: u8, argument: *mut c_void) -> Result {
    // SAFETY: the caller vouches for the argument and its arrays.
    unsafe {
        let id = || *argument.cast::<u32>();
        match number {
            GET_VERSION => *argument.cast() = [1u32, 11],
            GET_CLOCK_COUNTERS => {
                let (gpu, now) = (crate::card_clock(), crate::nanoseconds());
                *argument.cast() =
                    ClockCounters { gpu, cpu: now, system: now, system_frequency: 1_000_000_000 };
            }
            GET_PROCESS_APERTURES_NEW => {
                let GetApertures { apertures: out, count } = &mut *argument.cast();
                let cards = settings().cards.len() as u32;
                (0..cards.min(*count))
                    .for_each(|card| out.add(card as usize).write(apertures(card)));
                *count = cards;
            }
            SET_XNACK_MODE => match *argument.cast::<i32>() {
                1.. => return Err(EPERM),
                _ => *argument.cast() = 0,
            },

            AVAILABLE_MEMORY => {
                let AvailableMemory { bytes, gpu_id } = &mut *argument.cast();
                *bytes = memory::available(card(*gpu_id)?);
            }
            ALLOC_MEMORY_OF_GPU => memory::allocate(&mut *argument.cast())?,
            FREE_MEMORY_OF_GPU => memory::free(*argument.cast())?,
            MAP_MEMORY_TO_GPU | UNMAP_MEMORY_FROM_GPU => {
                let Map { handle, gpu_ids, count, done } = &mut *argument.cast();
                for &gpu_id in slice::from_raw_parts(*gpu_ids, *count as usize) {
                    memory::set_mapped(*handle, card(gpu_id)?, number == MAP_MEMORY_TO_GPU)?;
                }
                *done = *count;
            }
            SVM => {
                let (range, attributes) =
                    (&*argument.cast::<Svm>(), argument.cast::<Svm>().add(1).cast());
                memory::shared_virtual(
                    range,
                    slice::from_raw_parts_mut(attributes, range.count as usize),
                );
            }

            CREATE_EVENT => events::create(&mut *argument.cast())?,
            DESTROY_EVENT => events::destroy(id()),
            SET_EVENT => events::set(id()),
            RESET_EVENT => events::reset(id()),
            WAIT_EVENTS => {
                let wait: &mut WaitEvents = &mut *argument.cast();
                let ids: Vec<_> =
                    (0..wait.count as usize).map(|i| (*wait.events.add(i)).id).collect();
                wait.result = u32::from(!events::wait(&ids, wait.for_all != 0, wait.timeout_ms)?);
            }

            CREATE_QUEUE => create_queue(&mut *argument.cast())?,
            DESTROY_QUEUE => queues::destroy(id()).ok_or(EINVAL)?,

            // These set up what is not modelled.
            ACQUIRE_VM | SET_MEMORY_POLICY | SET_SCRATCH_BACKING_VA | SET_TRAP_HANDLER => {}
            UPDATE_QUEUE | SET_CU_MASK | GET_TILE_CONFIG | ALLOC_QUEUE_GWS => {}
            // An older kernel answers so too, and HSA then does without.
            _ => return Err(EINVAL),
        }
    }
    Ok(())
}

fn apertures(card: u32) -> Apertures {
    let [shared, scratch] =
        [SHARED_APERTURE, PRIVATE_APERTURE].map(|base| [base, base | 0xffff_ffff]);
    Apertures { shared, scratch, global: [0x10000, (1 << 47) - 1], gpu_id: FIRST_GPU_ID + card }
}

fn create_queue(request: &mut CreateQueue) -> Result {
    let CreateQueue { ring, write_index, read_index, .. } = *request;
    let card = card(request.gpu_id)?;
    let ring =
        Ring { card, start: ring, bytes: request.ring_bytes.into(), write_index, read_index };
    request.id = queues::create(ring, request.kind == AQL_QUEUE);
    request.doorbell_offset = memory::doorbell_offset(card, request.id);
    Ok(())
}
