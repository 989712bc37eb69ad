//! Which accesses of a checked launch happen before which.

use std::collections::HashMap;

/// A work-item's global id.
pub type Id = [usize; 3];

/// Who sees the order that a fence makes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Scope {
    Group,
    Device,
}

/// Who made an access, and when.
#[derive(Clone, Copy)]
pub struct Moment {
    pub item: Id,
    group: u64,
    time: u64,
}

/// One work-item's part in ordering by fences, for one scope. Each field is a time.
#[derive(Clone, Copy, Default)]
struct Fencing {
    /// Its last fence, and its group's last barrier before that.
    fence: u64,
    barrier: u64,
    /// Its last fence that an atomic write followed.
    released: u64,
    /// Its last atomic read that a fence followed.
    acquired: u64,
}

/// Orders accesses by program order, by barriers, and by fences around a flag.
///
/// A flag is an atomic write after a fence on one side, and an atomic read before a fence on the
/// other. The clock does not ask whether the two sides use the same flag.
#[derive(Default)]
pub struct Clock {
    now: u64,
    /// Counts the groups that have started.
    group: u64,
    /// When the running group last passed a barrier.
    barrier: u64,
    /// When each work-item last read atomically.
    atomic_reads: HashMap<Id, u64>,
    fencing: HashMap<(Id, Scope), Fencing>,
    /// The latest time that a work-item of the running group has acquired for the device.
    acquiring: u64,
    /// What `acquiring` was at the running group's last barrier.
    acquired: u64,
    /// For each group, the last barrier that one of its work-items has released to the device.
    released: HashMap<u64, u64>,
}

impl Clock {
    pub fn tick(&mut self, item: Id) -> Moment {
        self.now += 1;
        Moment { item, group: self.group, time: self.now }
    }

    pub fn start_group(&mut self) {
        self.group += 1;
        (self.acquiring, self.acquired) = (0, 0);
        self.atomic_reads.clear();
    }

    pub fn barrier(&mut self) {
        self.now += 1;
        (self.barrier, self.acquired) = (self.now, self.acquiring);
    }

    pub fn fence(&mut self, item: Id, widest: Scope) {
        let (fence, barrier) = (self.tick(item).time, self.barrier);
        let acquired = self.atomic_reads.get(&item).copied().unwrap_or(0);
        for scope in [Scope::Group, widest] {
            let fencing = self.fencing.entry((item, scope)).or_default();
            *fencing = Fencing { fence, barrier, acquired, ..*fencing };
        }
        if widest == Scope::Device {
            self.acquiring = self.acquiring.max(acquired);
        }
    }

    /// Notes an atomic access.
    pub fn flag(&mut self, item: Id, reads: bool, writes: bool) {
        if reads {
            self.atomic_reads.insert(item, self.now);
        }
        for scope in [Scope::Group, Scope::Device].into_iter().filter(|_| writes) {
            let Some(fencing) = self.fencing.get_mut(&(item, scope)) else { continue };
            fencing.released = fencing.fence;
            if scope == Scope::Device {
                let released = self.released.entry(self.group).or_default();
                *released = fencing.barrier.max(*released);
            }
        }
    }

    /// Whether `earlier` happens before what `item` does now.
    pub fn orders(&self, earlier: Moment, item: Id) -> bool {
        let same_group = earlier.group == self.group;
        if earlier.item == item || (same_group && earlier.time < self.barrier) {
            return true;
        }
        let scope = if same_group { Scope::Group } else { Scope::Device };
        let fencing = |item| self.fencing.get(&(item, scope)).copied().unwrap_or_default();
        let by_group = self.released.get(&earlier.group).copied().unwrap_or(0);
        let released = fencing(earlier.item).released.max(by_group);
        released.min(fencing(item).acquired.max(self.acquired)) > earlier.time
    }
}
