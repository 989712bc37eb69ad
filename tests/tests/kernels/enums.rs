//! Enums with fields, `Result` and `Ordering` mean what they mean in Rust.
#![allow(clippy::all, reason = "each form is under test")]

use std::cmp::Ordering;

use rocarray::prelude::*;

use crate::{agrees, fault, pairs};

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, DeviceStruct)]
enum Shape {
    Point,
    Circle(f32),
    Box { sides: [f64; 2], filled: bool },
    Label(u8, Option<i16>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, DeviceStruct)]
#[repr(i8)]
enum Level {
    High = 100,
    Low = -3,
    Next,
}

#[derive(DeviceStruct)]
enum Maybe<T> {
    Nothing,
    Just(T),
}

#[roc_device]
impl Shape {
    fn of(n: u32) -> Self {
        use Shape::*;
        match n % 5 {
            0 => Point,
            1 => Circle(n as f32),
            2 => Self::Box { filled: n > 6, sides: [1.5, n as f64] },
            3 => Shape::Label(n as u8, None),
            _ => Self::Label(3, Some(-(n as i16))),
        }
    }

    fn size(&self) -> f64 {
        match self {
            Self::Point | Self::Box { filled: false, .. } => 0.5,
            Self::Circle(radius) if *radius > 5.0 => 9.0,
            Self::Circle(radius) => f64::from(*radius),
            Self::Box { sides: [a, b], .. } => a * b,
            &Self::Label(3, Some(n)) => n as f64,
            Self::Label(n, ..) => *n as f64,
        }
    }

    fn grow(&mut self) {
        match self {
            Shape::Circle(radius) => *radius += 1.0,
            Shape::Box { sides, filled } => (sides[0], *filled) = (4.0, !*filled),
            Shape::Label(_, offset) => *offset.get_or_insert(1) *= 2,
            Shape::Point => *self = Shape::Circle(0.25),
        }
    }
}

const SHAPES: [Shape; 3] = [Shape::Circle(2.0), Shape::Label(3, Some(8)), Shape::Point];

#[test]
fn variants_are_built_matched_changed_and_compared() {
    #[roc_device]
    fn shapes([m, n]: [u32; 2]) -> [f64; 9] {
        let (a, mut b) = (Shape::of(m), Shape::of(n));
        let order = a.partial_cmp(&b).map_or(9, |order| order as i32);
        let relations = (a == b) as u8 + 2 * (a < b) as u8 + 4 * (Some(a) >= Some(b)) as u8;
        b.grow();
        let mut row = [a, b, SHAPES[n as usize % 3]];
        row.swap(m as usize % 3, 0);
        row[1].grow();
        let levels = [Level::High, Level::Low, Level::Next];
        let (x, y) = (levels[m as usize % 3], levels[n as usize % 3]);
        let mut maybe: Maybe<Option<bool>> = Maybe::Nothing;
        for k in 0..m {
            maybe = if let Maybe::Just(Some(flag)) = maybe {
                Maybe::Just((k < n).then_some(!flag))
            } else {
                Maybe::Just(Some(true))
            };
        }
        let state = match maybe {
            Maybe::Nothing => 0,
            Maybe::Just(None) => 1,
            Maybe::Just(Some(flag)) => 2 + flag as u8,
        };
        let Shape::Label(_, Some(offset)) = b else {
            return [
                b.size(),
                order as f64,
                relations as f64,
                row[0].size(),
                row[1].size(),
                x as i32 as f64,
                x.cmp(&y) as i8 as f64,
                state as f64,
                0.0,
            ];
        };
        [
            offset as f64,
            order as f64,
            relations as f64,
            row[0].size(),
            row[2].size(),
            y as u8 as f64,
            0.0,
            state as f64,
            matches!(a, Shape::Circle(..)) as u8 as f64,
        ]
    }
    agrees!(shapes, [u32; 2] => [f64; 9], pairs(&[0, 1, 2, 3, 4, 6, 7, 9]));
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceStruct)]
enum Failure {
    Negative(i32),
    Other { code: u8 },
}

#[roc_device]
impl From<u8> for Failure {
    fn from(code: u8) -> Self {
        Failure::Other { code: code + 1 }
    }
}

#[roc_device]
fn root(n: i32) -> Result<i32, Failure> {
    let odd: Result<i32, u8> = if n % 4 == 3 { Err(7) } else { Ok(n) };
    let n = Some(odd?).filter(|n| *n >= 0).ok_or(Failure::Negative(n))?;
    Ok(n.isqrt())
}

#[test]
fn options_results_and_orderings() {
    #[roc_device]
    fn methods([m, n]: [i32; 2]) -> [i32; 16] {
        let code = |failure| match failure {
            Failure::Negative(n) => n,
            Failure::Other { code } => code as i32,
        };
        let (a, b) = (root(m), root(n));
        let (mut x, y) = (a.ok(), b.ok());
        let first = x.take().unwrap_or(-1) + x.replace(n).map_or(10, |_| 20);
        let taken = x.take_if(|v| *v > 3).is_some_and(|v| v % 2 == 0);
        let table = [m, n];
        let found = table.get(n as usize).ok_or(m).map(|v| v + 1);
        let (Ok(either) | Err(either)) = found;
        [
            a.map_err(code).unwrap_or_else(|code| code * 100),
            a.and_then(|v| b.map(|w| v + w)).map_or_else(code, |sum| sum),
            a.or_else(|_| b).is_ok() as i32
                + b.is_err_and(|failure| failure == Failure::Other { code: 8 }) as i32,
            first + taken as i32,
            x.xor(y).or_else(|| Some(-5)).unwrap(),
            x.zip(y).map(|(x, y)| x - y).and(y).unwrap_or_default(),
            *x.insert(4) + x.as_ref().copied().unwrap(),
            Some(y).flatten().iter().sum(),
            y.is_none_or(|y| y > 1) as i32,
            Some(b).transpose().is_ok_and(|inner| inner.is_some()) as i32,
            either,
            m.cmp(&n).reverse() as i32,
            (m % 2).cmp(&(n % 2)).then_with(|| n.cmp(&m)).then(Ordering::Less) as i32,
            match (m, [n, 1]).cmp(&(4, [3, m])) {
                Ordering::Less => 1,
                Ordering::Equal => 2,
                Ordering::Greater => 3,
            },
            (m as f32 / n as f32).partial_cmp(&1.0).map_or(7, |order| order.is_ge() as i32),
            y.map(Some).unwrap_or(None).ok_or_else(|| m).err().unwrap_or(0),
        ]
    }
    agrees!(methods, [i32; 2] => [i32; 16], pairs(&[-2, 0, 1, 3, 4, 9]));
}

#[test]
fn an_enum_is_an_argument_and_prints_as_rust_does() {
    #[roc_kernel]
    fn check(shape: Shape, n: i32) {
        assert!(shape.size() < 5.0, "{shape:?}");
        root(n).expect("no root");
    }
    let shape = Shape::Box { sides: [2.0, 4.0], filled: true };
    assert!(fault(check(shape, 4).launch(1)).to_string().contains(&format!("{shape:?}")));
    assert!(fault(check(Shape::Point, -4).launch(1)).to_string().contains("no root: Negative(-4)"));
}

#[test]
fn a_field_of_a_variant_cannot_be_borrowed_while_the_group_could_change_it() {
    #[roc_kernel]
    fn stale() {
        let slot = shared::<Shape>();
        if let Shape::Circle(radius) = slot {
            barrier();
            *radius = 1.0;
        }
    }
    let error = stale().launch(Grid::groups(1).of(2)).unwrap_err().to_string();
    assert!(
        error.contains("could change this variant") && error.contains("Shape::Circle"),
        "{error}"
    );
}
