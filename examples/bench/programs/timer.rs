//! How a program is timed: by the host's clock, from an idle device to the end of its work.

use std::time::Instant;

use rocarray::prelude::*;
use rocarray::{Numeric, Result};

use crate::harness::{fuse_if, median};

pub struct Timer<'a> {
    /// The ways to run the program, which take turns: in `fuse`, or not.
    pub fused: &'a [bool],
    /// How many calls follow the first. Of several, one only warms up, as it does for the peers.
    pub repeats: usize,
}

#[derive(Clone, Copy)]
pub struct Timing {
    /// The seconds of the first call.
    pub first: f64,
    /// The median seconds of the later calls, if there are any.
    pub median: f64,
    /// The checksum of the last call's outputs.
    pub checksum: f64,
    /// The relative error that rounding may leave in the checksum.
    pub tolerance: f64,
}

/// A timing for each way of running a program.
pub type Timings = Result<Vec<Timing>>;

impl Timer<'_> {
    pub fn time<T: Numeric, const N: usize>(
        &self,
        mut call: impl FnMut() -> Result<[RocArray<T>; N]>,
    ) -> Timings {
        let mut ways = vec![(Vec::new(), 0.0); self.fused.len()];
        for round in 0..=self.repeats {
            for (&fused, (seconds, sum)) in self.fused.iter().zip(&mut ways) {
                synchronize()?;
                let start = Instant::now();
                let outputs = fuse_if(fused, &mut call)?;
                synchronize()?;
                seconds.push(start.elapsed().as_secs_f64());
                if round == self.repeats {
                    *sum = checksum(&outputs)?;
                }
            }
        }
        let timing = |(mut seconds, checksum): (Vec<f64>, f64)| Timing {
            first: seconds.remove(0),
            median: match seconds.len() {
                0 => f64::NAN,
                count => median(seconds.split_off(usize::from(count > 1))),
            },
            checksum,
            tolerance: if size_of::<T>() < 8 { 1e-6 } else { 1e-9 },
        };
        Ok(ways.into_iter().map(timing).collect())
    }
}

/// The sum over all outputs of `|x[i]| * (1 + i % 7)`, in row-major order.
fn checksum<T: Numeric>(outputs: &[RocArray<T>]) -> Result<f64> {
    let mut total = 0.0;
    for x in outputs {
        let flat = x.view().reshape(x.len())?;
        for k in 0..x.len().min(7) {
            total += (k + 1) as f64 * flat.at(s![k..;7]).cast::<f64>().abs().sum()?;
        }
    }
    Ok(total)
}
