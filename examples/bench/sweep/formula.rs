//! Random arithmetic on one to three inputs, as a list of steps that refer to earlier ones.

use std::fmt;

use rocarray::Operand;
use rocarray::prelude::*;

use super::case::Dice;
use crate::arrays::Sample;

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// Element by element.
    Map,
    /// A reduction, whose result lacks the reduced axes.
    Reduce,
    /// Reductions that are broadcast back, as in a softmax.
    Normalise,
}

#[derive(Clone, Copy, Debug)]
pub enum Unary {
    Abs,
    Exp,
    Sqrt,
    Square,
    Tanh,
}

#[derive(Clone, Copy, Debug)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    Div,
    Maximum,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reduction {
    Sum,
    Mean,
    Max,
    Min,
    Variance,
    Norm,
}

#[derive(Clone, Copy)]
pub enum Step {
    Input(usize),
    Scalar(f64),
    Unary(Unary, usize),
    Binary(Binary, usize, usize),
    Reduce(Reduction, usize),
}

#[derive(Clone)]
pub struct Formula {
    pub form: Form,
    pub inputs: usize,
    /// The last step is the result.
    pub steps: Vec<Step>,
    /// A step that prints as a function of an earlier one: the step, the name and the argument.
    named: Option<(usize, &'static str, usize)>,
}

impl Formula {
    pub fn random(dice: &mut Dice) -> Self {
        use Reduction::*;
        let form = match dice.below(100) {
            0..45 => Form::Map,
            45..80 => Form::Reduce,
            _ => Form::Normalise,
        };
        let inputs = dice.pick(&[1, 1, 2, 2, 3]);
        let mut formula = Self { form, inputs, steps: Vec::new(), named: None };
        // The other inputs come after the normalisation, as a weight and a bias do.
        let early = if form == Form::Normalise { 1 + dice.below(inputs) } else { inputs };
        let mut x = formula.input(dice, 0);
        for k in 1..early {
            x = formula.combine(dice, x, k);
        }
        if dice.percent(25) {
            let unary = dice.pick(&[Unary::Abs, Unary::Square, Unary::Tanh]);
            x = formula.push(Step::Unary(unary, x));
        } else if dice.percent(15) {
            x = formula.with_scalar(Binary::Maximum, x, 0.5);
        }
        match form {
            Form::Map => {}
            Form::Reduce => {
                let reduction =
                    dice.pick(&[Sum, Sum, Sum, Mean, Mean, Max, Max, Min, Variance, Norm]);
                formula.push(Step::Reduce(reduction, x));
            }
            Form::Normalise => {
                x = formula.normalise(dice, x);
                for k in early..inputs {
                    x = formula.combine(dice, x, k);
                }
            }
        }
        formula
    }

    fn push(&mut self, step: Step) -> usize {
        self.steps.push(step);
        self.steps.len() - 1
    }

    fn with_scalar(&mut self, binary: Binary, x: usize, scalar: f64) -> usize {
        let scalar = self.push(Step::Scalar(scalar));
        self.push(Step::Binary(binary, x, scalar))
    }

    /// Input `k`, or a function of it. Inputs are positive, and so is this.
    fn input(&mut self, dice: &mut Dice, k: usize) -> usize {
        let x = self.push(Step::Input(k));
        match dice.below(20) {
            0..3 => self.with_scalar(Binary::Mul, x, 0.75),
            3 => self.with_scalar(Binary::Add, x, 1.0),
            4 => self.push(Step::Unary(Unary::Sqrt, x)),
            5 => self.push(Step::Unary(Unary::Exp, x)),
            _ => x,
        }
    }

    fn combine(&mut self, dice: &mut Dice, x: usize, k: usize) -> usize {
        use Binary::*;
        let y = self.input(dice, k);
        self.push(Step::Binary(
            dice.pick(&[Add, Add, Add, Sub, Sub, Mul, Mul, Mul, Div, Maximum]),
            x,
            y,
        ))
    }

    fn normalise(&mut self, dice: &mut Dice, x: usize) -> usize {
        let less = |formula: &mut Self, reduction| {
            let reduced = formula.push(Step::Reduce(reduction, x));
            formula.push(Step::Binary(Binary::Sub, x, reduced))
        };
        let root = |formula: &mut Self, reduction, of| {
            let reduced = formula.push(Step::Reduce(reduction, of));
            let positive = formula.with_scalar(Binary::Add, reduced, 0.001);
            formula.push(Step::Unary(Unary::Sqrt, positive))
        };
        let (name, top, bottom) = match dice.below(6) {
            0 | 1 => {
                let shifted = less(self, Reduction::Max);
                let e = self.push(Step::Unary(Unary::Exp, shifted));
                ("softmax", e, self.push(Step::Reduce(Reduction::Sum, e)))
            }
            2 | 3 => {
                ("layer_norm", less(self, Reduction::Mean), root(self, Reduction::Variance, x))
            }
            4 => {
                let square = self.push(Step::Unary(Unary::Square, x));
                ("rms_norm", x, root(self, Reduction::Mean, square))
            }
            _ => {
                let result = less(self, Reduction::Mean);
                self.named = Some((result, "less_mean", x));
                return result;
            }
        };
        let result = self.push(Step::Binary(Binary::Div, top, bottom));
        self.named = Some((result, name, x));
        result
    }

    /// Takes a mean in place of each sum or norm.
    pub fn average(&mut self) {
        for step in &mut self.steps {
            if let Step::Reduce(reduction @ (Reduction::Sum | Reduction::Norm), _) = step {
                *reduction = Reduction::Mean;
                if let Some((_, name, _)) = &mut self.named {
                    *name = "softmax_by_mean";
                }
            }
        }
    }

    pub fn expression<'a, T: Sample>(&self, inputs: &[Expr<'a, T>], axes: &[usize]) -> Expr<'a, T> {
        let mut values: Vec<Expr<'a, T>> = Vec::new();
        for &step in &self.steps {
            values.push(match step {
                Step::Input(k) => inputs[k].clone(),
                Step::Scalar(value) => T::from(value).unwrap_or(T::nan()).into_expr(),
                Step::Unary(unary, x) => match (unary, &values[x]) {
                    (Unary::Abs, x) => x.abs(),
                    (Unary::Exp, x) => x.exp(),
                    (Unary::Sqrt, x) => x.sqrt(),
                    (Unary::Square, x) => x * x,
                    (Unary::Tanh, x) => x.tanh(),
                },
                Step::Binary(binary, x, y) => match (binary, &values[x], &values[y]) {
                    (Binary::Add, x, y) => x + y,
                    (Binary::Sub, x, y) => x - y,
                    (Binary::Mul, x, y) => x * y,
                    (Binary::Div, x, y) => x / y,
                    (Binary::Maximum, x, y) => x.maximum(y),
                },
                Step::Reduce(reduction, x) => {
                    let reduced = match (reduction, &values[x]) {
                        (Reduction::Sum, x) => x.sum_axis(axes),
                        (Reduction::Mean, x) => x.mean_axis(axes),
                        (Reduction::Max, x) => x.max_axis(axes),
                        (Reduction::Min, x) => x.min_axis(axes),
                        (Reduction::Variance, x) => x.variance_axis(axes),
                        (Reduction::Norm, x) => x.norm_axis(axes),
                    };
                    let restored = if self.form == Form::Normalise { axes } else { &[] };
                    restored.iter().fold(reduced, |x, &axis| x.insert_axis(axis))
                }
            });
        }
        values.swap_remove(values.len() - 1)
    }

    /// The text of a step, in brackets if it is an operator and `is_operand`.
    fn text(&self, index: usize, is_operand: bool) -> String {
        let call = |name: &str, x| format!("{}({})", name.to_lowercase(), self.text(x, false));
        if let Some((_, name, x)) = self.named.filter(|named| named.0 == index) {
            return call(name, x);
        }
        match self.steps[index] {
            Step::Input(k) => ["a", "b", "c"][k].to_owned(),
            Step::Scalar(value) => value.to_string(),
            Step::Unary(unary, x) => call(&format!("{unary:?}"), x),
            Step::Reduce(reduction, x) => call(&format!("{reduction:?}"), x),
            Step::Binary(binary, x, y) => {
                let sign = match binary {
                    Binary::Add => '+',
                    Binary::Sub => '-',
                    Binary::Mul => '*',
                    Binary::Div => '/',
                    Binary::Maximum => {
                        return format!("maximum({},{})", self.text(x, false), self.text(y, false));
                    }
                };
                let text = format!("{}{sign}{}", self.text(x, true), self.text(y, true));
                if is_operand { format!("({text})") } else { text }
            }
        }
    }
}

impl fmt::Display for Formula {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text(self.steps.len() - 1, false))
    }
}
