//! How the members of a team put their results together.

use super::code::Generator;
use super::member::Member;
use super::reducers::Running;
use crate::base::element::Scalar;
use crate::fusion::graph::Reduction;
use crate::fusion::recipe::Teams;
use crate::ir::{BinOp, Op, Shuffle, Temp};

impl Generator<'_> {
    /// Gives every member the team's results, with the same bits.
    pub fn across(&mut self, member: &Member<'_>, running: &mut Running) {
        match member.of {
            Teams { is_solo: true, .. } => {}
            Teams { is_columnwise: true, .. } => self.across_columns(member, running),
            _ => self.across_rows(member, running),
        }
    }

    /// Combines aligned sets of lanes. Without `lanes`, those have `most` each.
    fn across_lanes(
        &mut self,
        member: &Member<'_>,
        variables: &Running,
        lanes: Option<Temp>,
        most: usize,
    ) {
        // A long combination stays in a loop, which compiles much sooner.
        if variables.iter().any(|own| own.0.is_long()) {
            let (most, one) = (self.int(most as i64), self.int(1));
            let lanes = lanes.map_or(most, |lanes| self.clamp(lanes, most, 0).1);
            let rounds = self.log2(lanes);
            return self.repeat(rounds, |g, round| {
                let bit = g.binary(BinOp::Shl, one, round);
                g.exchange(member, variables, bit);
            });
        }
        self.region(|g, done| {
            for bit in (0..most.ilog2()).map(|log| 1 << log) {
                if let Some(lanes) = lanes {
                    let is_done = g.with(BinOp::Le, lanes, bit);
                    g.ir.break_to(done, Some(is_done));
                }
                let bit = g.int(bit);
                g.exchange(member, variables, bit);
            }
        });
    }

    /// Combines the results of each two lanes that differ in `bit`.
    fn exchange(&mut self, member: &Member<'_>, variables: &Running, bit: Temp) {
        let (reach, own_bit) =
            (self.cast(bit, Scalar::U64), self.binary(BinOp::BitAnd, member.local, bit));
        let reach = self.with(BinOp::BitAnd, reach, self.recipe.wave_size as i64 - 1);
        let is_high = self.with(BinOp::Ne, own_bit, 0);
        for &(reducer, _, variable) in variables {
            let own = self.ir.load(variable);
            let other = self.ir.define(self.ty(own), Op::Shuffle(Shuffle::Xor, own, reach));
            // Each pair passes its operands in the same order, where that could matter.
            let (low, high) = match reducer.reduction {
                Reduction::Sum | Reduction::Mean | Reduction::Norm => (own, other),
                _ => (self.select(is_high, other, own), self.select(is_high, own, other)),
            };
            let both = self.combine(reducer, low, high);
            self.ir.write_to(variable, both);
        }
    }

    /// Of a power of two.
    fn log2(&mut self, power: Temp) -> Temp {
        let power = self.cast(power, Scalar::U32);
        let log = self.op(self.ty(power), Op::Call("trailing_zeros", vec![power]));
        self.cast(log, self.index)
    }

    fn across_rows(&mut self, member: &Member<'_>, running: &mut Running) {
        let (wave_size, most) = (self.recipe.wave_size, self.recipe.bound / self.recipe.wave_size);
        running.iter_mut().for_each(|own| own.2 = self.variable(own.2));
        self.across_lanes(member, running, Some(member.members), wave_size);
        let has_waves = self.with(BinOp::Gt, member.members, wave_size as i64);
        self.when(has_waves, |g| {
            let (wave, lane) = g.divide_by(member.local, wave_size);
            let of_waves: Vec<_> =
                running.iter().map(|own| g.shared(g.ty(own.0.identity), most)).collect();
            let is_first = g.with(BinOp::Eq, lane, 0);
            g.when(is_first, |g| {
                for (own, &cells) in running.iter().zip(&of_waves) {
                    let (address, value) = (g.offset(cells, wave), g.ir.load(own.2));
                    g.ir.write_to(address, value);
                }
            });
            g.barrier();
            let (waves, before) =
                (g.divide_by(member.members, wave_size).0, g.divide_by(member.number, wave_size).0);
            let (first, other) = (g.binary(BinOp::Sub, wave, before), g.divide_by(lane, most).1);
            let (exists, other) = g.clamp(other, waves, 1);
            let other = g.add(first, other);
            for (own, &cells) in running.iter().zip(&of_waves) {
                let address = g.offset(cells, other);
                let loaded = g.ir.load(address);
                let value = g.select(exists, loaded, own.0.identity);
                g.ir.write_to(own.2, value);
            }
            g.across_lanes(member, running, None, most);
        });
        running.iter_mut().for_each(|own| own.2 = self.ir.load(own.2));
    }

    /// The upper half of the members hands its results to the lower half, until one is left.
    fn across_columns(&mut self, member: &Member<'_>, running: &mut Running) {
        let (teams, mut cells) = (self.term(member.of.teams), Vec::new());
        for own in &*running {
            let all = self.shared(self.ty(own.2), self.recipe.bound);
            cells.push(self.offset(all, member.local));
            self.ir.write_to(cells[cells.len() - 1], own.2);
        }
        self.barrier();
        let rounds = self.log2(member.members);
        self.repeat(rounds, |g, round| {
            let round = g.plus(round, 1);
            let half = g.binary(BinOp::Shr, member.members, round);
            let (is_low, apart) = (g.less(member.number, half), g.mul(half, teams));
            g.when(is_low, |g| {
                for (own, &cell) in running.iter().zip(&cells) {
                    let other = g.offset(cell, apart);
                    let (low, high) = (g.ir.load(cell), g.ir.load(other));
                    let both = g.combine(own.0, low, high);
                    g.ir.write_to(cell, both);
                }
            });
            g.barrier();
        });
        let (zero, apart) = (self.int(0), self.mul(member.number, teams));
        let back = self.binary(BinOp::Sub, zero, apart);
        for (own, cell) in running.iter_mut().zip(cells) {
            let first = self.offset(cell, back);
            own.2 = self.ir.load(first);
        }
    }
}
