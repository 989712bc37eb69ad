//! Helpers for tests that build programs by hand.

use std::sync::Arc;

use super::{Builder, Id, Label, Message, Op, Space, Stmt, Temp, USIZE};
use crate::base::element::Type;
use crate::base::fault::Category;
use crate::runtime::Site;

const SITE: Site = Site { file: "kernel.rs", line: 7, column: 5, text: "x[i]" };

impl Builder {
    pub fn for_test() -> Self {
        let mut builder = Self::new(&SITE);
        builder.at(&SITE);
        builder
    }

    pub fn test_argument(&mut self, ty: Type, space: Space) -> Temp {
        self.leaf(ty, space, 8 * self.program.arguments.len(), 8)
    }

    pub fn test_id(&mut self, id: Id) -> Temp {
        self.define(USIZE, Op::Id(id, 0))
    }

    pub fn test_check(&mut self, holds: Temp) {
        let (report, text) = (self.program.reports.len(), Arc::new(|_: &[u64]| String::new()));
        self.program.reports.push(Message { site: Some(SITE), category: Category::Other, text });
        self.block.push(Stmt::Check { holds, report, operands: Vec::new() });
    }

    pub fn test_region<T>(&mut self, build: impl FnOnce(&mut Self, Label) -> T) -> T {
        let (label, outer) = (self.label(), self.begin_block());
        let built = build(self, label);
        let body = self.end_block(outer);
        self.end_region(label, body);
        built
    }

    /// A loop over `0..end`. Returns its counter.
    pub fn test_count(&mut self, end: Temp, build: impl FnOnce(&mut Self, Temp)) -> Temp {
        let (counter, start) = (self.temp(USIZE, Op::Counter, Space::Unknown), self.usize(0));
        let outer = self.begin_block();
        build(self, counter);
        let body = self.end_block(outer);
        self.block.push(Stmt::Count { counter, start, end, step: None, body, unroll: None });
        counter
    }
}
