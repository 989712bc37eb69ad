//! The state of a generator as stored data. Files hold it, so its meaning must never change.

use super::Rng;
use crate::{Error, Result};

/// The first word of a state. A new layout, or a new sequence of numbers, needs a new tag.
const TAG: u64 = u64::from_le_bytes(*b"Philox01");

impl Rng {
    /// All that [`from_state`](Self::from_state) needs to go on with the same numbers, in any process
    /// and on any device: the bytes `Philox01` as a little-endian word, and the seed of the next call.
    ///
    /// ```
    /// use rocarray::random::Rng;
    /// let mut rng = Rng::new(42);
    /// rng.normal::<f32>(100)?;
    /// let mut restored = Rng::from_state(&rng.state())?;
    /// assert_eq!(restored.normal::<f32>(3)?.to_vec()?, rng.normal::<f32>(3)?.to_vec()?);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    pub fn state(&self) -> [u64; 2] {
        [TAG, self.next]
    }

    /// The generator that had this [`state`](Self::state), which has an example.
    ///
    /// # Errors
    /// If the words are not such a state.
    pub fn from_state(state: &[u64]) -> Result<Self> {
        match *state {
            [TAG, next] => Ok(Self { next }),
            _ => Err(Error::invalid(format!(
                "these {} words are not from `Rng::state`, which gives 2, the first of them {TAG:#x}",
                state.len()
            ))),
        }
    }
}
