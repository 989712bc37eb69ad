//! A pass as code inside a kernel that reads its values.

use std::sync::Arc;

use super::code::Generator;
use crate::fusion::recipe::{Recipe, Schedule};
use crate::ir::{Builder, Temp};
use crate::launch::computed::{Formula, Instances};

pub(in crate::fusion) struct Reader {
    recipe: Arc<Recipe>,
    variants: Instances,
}

impl Reader {
    pub fn new(recipe: Arc<Recipe>) -> Self {
        Self { recipe, variants: Instances::default() }
    }
}

impl Formula for Reader {
    fn words(&self) -> usize {
        self.recipe.words
    }

    fn read(&self, ir: &mut Builder, words: &[Temp], position: Temp, count: usize) -> Vec<Temp> {
        let Schedule::Map(lanes) = &self.recipe.schedule else {
            unreachable!("a formula has lanes")
        };
        let mut g = Generator::new(ir, &self.recipe, words.to_vec());
        let (first, last) = (g.cast(position, g.index), g.pass.kept() - 1);
        let width = if count.is_multiple_of(lanes.width) { lanes.width } else { 1 };
        let mut cells = Vec::new();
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
        let outputs = g.outputs();
        g.compute(&outputs, &mut cells);
        cells.iter().map(|cell| cell.value(outputs[0])).collect()
    }

    fn variants(&self) -> &Instances {
        &self.variants
    }
}
