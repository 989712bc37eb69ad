//! A pass as code inside another kernel, which reads its values or supplies its input.

use std::sync::Arc;

use super::code::Generator;
use super::point::Point;
use crate::Result;
use crate::fusion::pass::{Access, Def, Value};
use crate::fusion::recipe::{Lanes, Recipe, Schedule};
use crate::ir::{Builder, Run, Temp};
use crate::launch::computed::{Consumer, Formula, Instances};

pub(in crate::fusion) struct Embedded {
    recipe: Arc<Recipe>,
    variants: Instances,
}

impl Embedded {
    pub fn new(recipe: Arc<Recipe>) -> Self {
        Self { recipe, variants: Instances::default() }
    }

    fn lanes(&self) -> &Lanes {
        let Schedule::Map(lanes) = &self.recipe.schedule else {
            unreachable!("a formula has lanes")
        };
        lanes
    }

    /// A kernel has no functions of its own, and each load or store defines the same ones in the
    /// same order.
    fn generator<'g>(&'g self, ir: &'g mut Builder, words: &[Temp]) -> Result<Generator<'g>> {
        ir.program.functions.clear();
        let mut g = Generator::new(ir, &self.recipe, words.to_vec());
        g.define_functions().map(|()| g)
    }

    /// The cells of `count` positions from `position` on, which is a multiple of `count`.
    fn cells(&self, g: &mut Generator<'_>, position: Temp, count: usize) -> Vec<Point> {
        let (lanes, first, last) = (self.lanes(), g.cast(position, g.index), g.pass.kept() - 1);
        let (width, mut cells) = (lanes.width.min(1 << count.trailing_zeros()), Vec::new());
        for moved in (0..count as i64).step_by(width) {
            let mut at = vec![g.plus(first, moved)];
            if last > 0 {
                let (lane, within) = g.divide_by(at[0], lanes.width);
                at = g.unravel(lane, &lanes.counts);
                let vector = g.times(at[last], lanes.width);
                at[last] = g.add(vector, within);
            }
            cells.extend(g.point(&at).vector(last, width));
        }
        cells
    }
}

impl Formula for Embedded {
    fn words(&self) -> usize {
        self.recipe.words
    }

    fn read(&self, ir: &mut Builder, words: &[Temp], position: Temp, count: usize) -> Vec<Temp> {
        let mut g = self.generator(ir, words).expect("a function is checked when it is applied");
        let (mut cells, outputs) = (self.cells(&mut g, position, count), g.outputs());
        g.compute(&outputs, &mut cells);
        cells.iter().map(|cell| cell.value(outputs[0])).collect()
    }

    fn variants(&self) -> &Instances {
        &self.variants
    }
}

impl Consumer for Embedded {
    fn write(&self, ir: &mut Builder, words: &[Temp], runs: &[Run]) -> Result<()> {
        let mut g = self.generator(ir, words)?;
        let (pass, mut cells) = (g.pass, Vec::new());
        let is_supplied = |value: &Value| matches!(value.def, Def::Load(array) if pass.arrays[array].access == Access::Supplied);
        for Run { position, is_live, elements } in runs {
            for (cell, &own) in
                self.cells(&mut g, *position, elements.len()).into_iter().zip(elements)
            {
                let values = pass.values.iter().map(|value| is_supplied(value).then_some(own));
                cells.push(Point { is_live: *is_live, values: values.collect(), ..cell });
            }
        }
        g.write(&mut cells);
        Ok(())
    }

    fn variants(&self) -> &Instances {
        &self.variants
    }
}
