//! The state of one wave.

use std::cell::RefCell;
use std::rc::Rc;

use half::f16;

use crate::memory::Global;
use crate::syntax::{Operand, Place};
use crate::value::{Kind, Value};

// Scalar registers with names. These are the interpreter's numbers, for every architecture.
pub const VCC: usize = 106;
pub const TTMP: usize = 108;
pub const M0: usize = 124;
/// Reads as zero, and drops what is written to it.
pub const NULL: usize = 125;
pub const EXEC: usize = 126;
pub const FLAT_SCRATCH: usize = 128;
const SCALAR_REGISTERS: usize = 130;

/// CDNA's accumulation registers follow the 256 vector registers.
pub const ACCUMULATORS: usize = 256;
/// A vector register of the interpreter's own, which holds each lane's index.
pub const LANE_IDS: usize = 512;
/// The first of its own vector registers for values between the parts of one instruction.
pub const TEMPORARY: usize = 513;
const VECTOR_REGISTERS: usize = TEMPORARY + 8;

/// What a register or a byte holds before it is written. A kernel that reads it gives wild results.
pub const UNWRITTEN: u8 = 0xa5;

/// The values of 32 lanes. A wave of 64 is worked on in two such halves.
pub type Half<T> = [T; 32];

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum State {
    Running,
    /// It has executed `s_sleep`, so another wave should have a turn.
    Sleeping,
    AtBarrier,
    Ended,
}

pub struct Wave {
    /// 32 or 64.
    pub lanes: usize,
    /// The address of the next instruction.
    pub pc: u64,
    pub state: State,
    pub scc: bool,
    pub scalars: [u32; SCALAR_REGISTERS],
    pub vectors: Box<[[Half<u32>; 2]]>,
    /// Lanes that DPP keeps from writing, for the length of one instruction.
    pub disabled: u64,
    /// What relative addressing adds to the vector register in each position, destination first.
    pub indexing: [usize; 4],
    /// The private memory of each lane in turn.
    pub scratch: Vec<u8>,
    /// The group's shared memory, which AMD calls LDS.
    pub shared: Rc<RefCell<Vec<u8>>>,
    pub global: Rc<Global>,
}

impl Wave {
    pub fn new(lanes: usize, global: Rc<Global>) -> Self {
        let unwritten = u32::from_ne_bytes([UNWRITTEN; 4]);
        let mut wave = Self {
            lanes,
            pc: 0,
            state: State::Running,
            scc: false,
            scalars: [unwritten; SCALAR_REGISTERS],
            vectors: vec![[[unwritten; 32]; 2]; VECTOR_REGISTERS].into(),
            disabled: 0,
            indexing: [0; 4],
            scratch: Vec::new(),
            shared: Rc::default(),
            global,
        };
        (0..64).for_each(|lane| wave.row_mut(LANE_IDS)[lane] = lane as u32);
        wave
    }

    /// A vector register, by lane.
    pub fn row(&self, register: usize) -> &[u32; 64] {
        self.vectors[register].as_flattened().try_into().expect("two halves")
    }

    pub fn row_mut(&mut self, register: usize) -> &mut [u32; 64] {
        self.vectors[register].as_flattened_mut().try_into().expect("two halves")
    }

    /// One lane's 64 bits from a pair of vector registers.
    pub fn pair(&self, register: usize, lane: usize) -> u64 {
        join(self.row(register)[lane], self.row(register + 1)[lane])
    }

    /// A lane mask, which takes one scalar register at wave size 32 and two at 64.
    pub fn mask(&self, register: usize) -> u64 {
        if register == NULL {
            return 0;
        }
        join(self.scalars[register], if self.lanes == 64 { self.scalars[register + 1] } else { 0 })
    }

    pub fn set_mask(&mut self, register: usize, mask: u64) {
        match self.lanes {
            64 => self.set_scalar(register, mask),
            _ => self.set_scalar(register, mask as u32),
        }
    }

    /// The active lanes.
    pub fn exec(&self) -> u64 {
        self.mask(EXEC)
    }

    pub fn set_scalar<T: Value>(&mut self, register: usize, value: T) {
        if register != NULL {
            self.scalars[register] = value.bits() as u32;
            if T::BITS == 64 {
                self.scalars[register + 1] = (value.bits() >> 32) as u32;
            }
        }
    }

    /// The bits of an operand that is the same for all lanes, before any modifier. How a constant
    /// expands depends on the type as which it is read.
    #[inline(always)]
    pub fn uniform<T: Value>(&self, operand: &Operand) -> u64 {
        match operand.place {
            Place::Scalar(NULL) | Place::Off => 0,
            Place::Scalar(at) if T::BITS == 64 => join(self.scalars[at], self.scalars[at + 1]),
            Place::Scalar(at) => self.scalars[at].into(),
            Place::Scc => self.scc.into(),
            Place::Integer(value) => value as u64,
            Place::Literal(bits) if T::BITS < 64 || bits >> 32 != 0 => bits,
            Place::Literal(bits) => match T::KIND {
                Kind::Float => bits << 32,
                Kind::Signed => bits as i32 as u64,
                Kind::Unsigned => bits,
            },
            Place::Float(value) => match T::BITS {
                64 => value.bits(),
                16 if T::KIND == Kind::Float => f16::from_f64(value).bits(),
                _ => (value as f32).bits(),
            },
            // GCN 5 and CDNA 1 and 2 give the top half to a 32-bit read, and later cards give zero.
            Place::Aperture { base, .. } if T::BITS == 64 => base,
            Place::Aperture { base, narrow_reads_top } => {
                (base >> 32) * u64::from(narrow_reads_top)
            }
            Place::Vector(_) => unreachable!("a vector register in place of a scalar operand"),
        }
    }

    /// An operand of a scalar instruction.
    #[inline(always)]
    pub fn scalar<T: Value>(&self, operand: &Operand) -> T {
        T::from_bits(self.uniform::<T>(operand))
    }
}

pub fn join(low: u32, high: u32) -> u64 {
    u64::from(low) | u64::from(high) << 32
}

/// The lanes whose bits are set, lowest first.
pub fn lanes_of(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize & 63)?;
        mask &= mask - 1;
        Some(lane)
    })
}

pub fn has_lane(mask: u64, lane: usize) -> bool {
    mask >> lane & 1 != 0
}
