//! The configurations that a search chooses among.

use std::fmt;
use std::ops::Index;
use std::sync::Arc;

use crate::{Error, Result};

/// The most combinations that a space may have before its constraints.
const MAX_COMBINATIONS: usize = 1 << 24;

type Constraint = dyn Fn(&Config) -> bool + Send + Sync;

/// Named parameters, the values of each, and the constraints between them.
///
/// ```
/// use rocarray::tune::Space;
///
/// let space = Space::new()
///     .parameter("TILE", [16, 32, 64])
///     .parameter("WORK", [1, 2, 4])
///     .constraint(|c| c["TILE"] / c["WORK"] <= 16);
/// assert_eq!(space.configs()?.count(), 6);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct Space {
    names: Arc<Vec<String>>,
    values: Vec<Vec<usize>>,
    constraints: Vec<Arc<Constraint>>,
}

/// One value for each parameter of a [`Space`]. Index it by name: `config["TILE"]`.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Config {
    names: Arc<Vec<String>>,
    values: Vec<usize>,
}

impl Space {
    /// A space with no parameters yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a parameter. A budgeted search takes values that are listed together to be alike.
    pub fn parameter(
        mut self,
        name: impl Into<String>,
        values: impl IntoIterator<Item = usize>,
    ) -> Self {
        let mut seen = std::collections::HashSet::new();
        let values = values.into_iter().take(MAX_COMBINATIONS + 1);
        self.values.push(values.filter(|&value| seen.insert(value)).collect());
        Arc::make_mut(&mut self.names).push(name.into());
        self
    }

    /// Keeps only the configurations that `allows` accepts.
    pub fn constraint(mut self, allows: impl Fn(&Config) -> bool + Send + Sync + 'static) -> Self {
        self.constraints.push(Arc::new(allows));
        self
    }

    /// Every configuration that meets the constraints. The last parameter varies fastest.
    ///
    /// # Errors
    /// If a parameter is given twice or has no values, or if there are over 2^24 combinations.
    pub fn configs(&self) -> Result<impl Iterator<Item = Config> + '_> {
        Ok(self.points()?.map(|point| self.config(point)))
    }

    /// The numbers of those configurations among all combinations, in rising order.
    pub(super) fn points(&self) -> Result<impl Iterator<Item = usize> + '_> {
        for (at, name) in self.names.iter().enumerate() {
            if self.names[..at].contains(name) {
                return Err(Error::invalid(format!("the parameter {name} is given twice")));
            }
            if self.values[at].is_empty() {
                return Err(Error::invalid(format!("the parameter {name} has no values")));
            }
        }
        let count =
            self.values.iter().fold(1usize, |count, values| count.saturating_mul(values.len()));
        if count > MAX_COMBINATIONS {
            return Err(Error::invalid(format!(
                "the space has {count} combinations or more, and the limit is {MAX_COMBINATIONS}"
            )));
        }
        Ok((0..count).filter(|&point| self.allows(&self.config(point))))
    }

    fn allows(&self, config: &Config) -> bool {
        self.constraints.iter().all(|allows| allows(config))
    }

    /// Each parameter's position in its list, last parameter first.
    fn positions(&self, mut point: usize) -> impl Iterator<Item = usize> + '_ {
        self.values.iter().rev().map(move |values| {
            let position = point % values.len();
            point /= values.len();
            position
        })
    }

    pub(super) fn config(&self, point: usize) -> Config {
        let chosen = self.positions(point).zip(self.values.iter().rev());
        let mut values: Vec<_> = chosen.map(|(position, values)| values[position]).collect();
        values.reverse();
        Config { names: self.names.clone(), values }
    }

    /// How many steps along the parameters' lists lie between two points.
    pub(super) fn distance(&self, a: usize, b: usize) -> usize {
        self.positions(a).zip(self.positions(b)).map(|(a, b)| a.abs_diff(b)).sum()
    }

    /// The configuration with these values, if the space has it.
    pub(super) fn find(&self, value_of: impl Fn(&str) -> Option<usize>) -> Option<Config> {
        let listed =
            |(name, values): (&String, &Vec<usize>)| value_of(name).filter(|v| values.contains(v));
        let values = self.names.iter().zip(&self.values).map(listed).collect::<Option<_>>()?;
        Some(Config { names: self.names.clone(), values }).filter(|config| self.allows(config))
    }

    pub(super) fn parameters(&self) -> impl Iterator<Item = (&str, &[usize])> {
        self.names.iter().zip(&self.values).map(|(name, values)| (&**name, &**values))
    }
}

impl Config {
    /// The value of a parameter, if there is one of this name.
    pub fn get(&self, name: &str) -> Option<usize> {
        self.iter().find(|&(own, _)| own == name).map(|(_, value)| value)
    }

    /// Each parameter's name and value.
    pub fn iter(&self) -> impl Iterator<Item = (&str, usize)> {
        self.names.iter().map(String::as_str).zip(self.values.iter().copied())
    }
}

impl Index<&str> for Config {
    type Output = usize;

    /// # Panics
    /// If there is no parameter of this name.
    #[track_caller]
    fn index(&self, name: &str) -> &usize {
        match self.names.iter().position(|own| own == name) {
            Some(at) => &self.values[at],
            None => panic!("there is no parameter {name:?}; the space has {:?}", self.names),
        }
    }
}

impl fmt::Display for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pairs: Vec<_> = self.iter().map(|(name, value)| format!("{name}={value}")).collect();
        f.pad(&pairs.join(" "))
    }
}

impl fmt::Debug for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl fmt::Debug for Space {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.parameters()).finish()
    }
}
