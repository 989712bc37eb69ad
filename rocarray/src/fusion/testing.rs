//! Plans for a made-up GPU, which tests can look at with no device.

use super::plan::{Plan, Task};
use super::schedule::{Machine, schedule};
use super::size::Guards;
use super::statement::Statement;
use crate::Limits;

pub(crate) struct Planned {
    plan: Plan,
    guards: Guards,
    sizes: Vec<i64>,
}

impl Statement<'_> {
    pub fn planned(&self) -> Planned {
        let own = self.device.limits().clone();
        let limits = Limits {
            compute_units: 128,
            items_per_unit: 2048,
            wave_size: 32,
            l2_bytes: 32 << 20,
            ..own
        };
        let machine = Machine {
            is_cpu: false,
            limits,
            small: Machine::SMALL,
            is_one_group: false,
            is_general: false,
        };
        let (plan, guards) = schedule(&self.graph, &self.sizes, &machine).unwrap();
        Planned { plan, guards, sizes: self.sizes.to_vec() }
    }
}

impl Planned {
    /// The plan as text for the sizes of `other`, which has the same graph, if its guards allow those.
    pub fn describe_for(&self, other: &Self) -> Option<String> {
        self.guards.check(&other.sizes).map(|numbers| self.plan.describe(&numbers))
    }

    pub fn describe(&self) -> String {
        self.describe_for(self).unwrap()
    }

    /// The IR of each launch.
    pub fn programs(&self) -> Vec<String> {
        let recipes = self.plan.steps.iter().filter_map(|step| match &step.task {
            Task::Launch { recipe, .. } => Some(recipe),
            _ => None,
        });
        recipes.map(|recipe| super::generate::program(recipe).unwrap().to_string()).collect()
    }
}
