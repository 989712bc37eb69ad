//! Counts keys in a hash table with open addressing, which all work-items fill at once.

use std::collections::HashMap;

use rocarray::prelude::*;

/// The key of a free slot.
const FREE: u32 = 0;

#[derive(DeviceStruct)]
struct Table<'a> {
    keys: &'a mut [u32],
    counts: &'a mut [u32],
}

#[derive(Clone, Copy, DeviceStruct)]
enum Entry {
    Claimed(usize),
    Occupied(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceStruct)]
pub enum Refusal {
    ReservedKey,
    Full,
}

/// Every slot, from the one where a key belongs.
#[roc_device]
fn probes(key: u32, slots: usize) -> impl Iterator<Item = usize> {
    let mixed = (key ^ (key >> 16)).wrapping_mul(0x85eb_ca6b);
    let home = (mixed ^ (mixed >> 13)) as usize % slots;
    (0..slots).map(move |step| (home + step) % slots)
}

#[roc_device]
impl Table<'_> {
    fn entry(&mut self, key: u32) -> Result<Entry, Refusal> {
        if key == FREE {
            return Err(Refusal::ReservedKey);
        }
        for slot in probes(key, self.keys.len()) {
            match atomic_compare_exchange(&mut self.keys[slot], FREE, key) {
                FREE => return Ok(Entry::Claimed(slot)),
                found if found == key => return Ok(Entry::Occupied(slot)),
                _ => {}
            }
        }
        Err(Refusal::Full)
    }

    /// Counts a key, and says whether it is new.
    fn insert(&mut self, key: u32) -> Result<bool, Refusal> {
        let entry = self.entry(key)?;
        let (Entry::Claimed(slot) | Entry::Occupied(slot)) = entry;
        atomic_add(&mut self.counts[slot], 1);
        Ok(matches!(entry, Entry::Claimed(_)))
    }
}

#[roc_kernel]
fn insert_all(mut table: Table, keys: &[u32], outcomes: &mut [Result<bool, Refusal>]) {
    let i = global_id().x;
    outcomes[i] = table.insert(keys[i]);
}

/// The table's memory.
pub struct Slots {
    pub keys: RocArray<u32>,
    pub counts: RocArray<u32>,
}

impl Slots {
    pub fn new(len: usize) -> rocarray::Result<Self> {
        Ok(Self { keys: RocArray::zeros(len)?, counts: RocArray::zeros(len)? })
    }

    pub fn insert(
        &mut self,
        keys: &RocArray<u32>,
        outcomes: &mut RocArray<Result<bool, Refusal>>,
    ) -> rocarray::Result<()> {
        let table = TableArgs { keys: &mut self.keys, counts: &mut self.counts };
        insert_all(table, keys, outcomes).launch(keys.len())
    }

    /// Compares a table that had room for `keys` with a `HashMap`.
    pub fn is_right(
        &self,
        keys: &[u32],
        outcomes: &[Result<bool, Refusal>],
    ) -> rocarray::Result<bool> {
        // Each key's count, and how many work-items were told that it was new.
        let mut expected = HashMap::<u32, (u32, u32)>::new();
        for (&key, &outcome) in keys.iter().zip(outcomes) {
            match (key, outcome) {
                (FREE, Err(Refusal::ReservedKey)) => {}
                (1.., Ok(is_new)) => {
                    let (count, claims) = expected.entry(key).or_default();
                    (*count, *claims) = (*count + 1, *claims + u32::from(is_new));
                }
                _ => return Ok(false),
            }
        }
        let slots = self.keys.to_vec()?.into_iter().zip(self.counts.to_vec()?);
        let mut used = slots.filter(|&slot| slot != (FREE, 0));
        Ok(used.all(|(key, count)| expected.remove(&key) == Some((count, 1)))
            && expected.is_empty())
    }
}

/// Keys below `len / 2`, of which most repeat. The first is the reserved one.
pub fn keys(len: usize) -> Vec<u32> {
    let scatter = |i: u64| (i * i).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
    (0..len as u64).map(|i| scatter(i) as u32 % (len as u32 / 2)).collect()
}
