//! Grows a random expression on the device and its value on the host, one step at a time.

use crate::model::{Host, Placement};
use crate::model_views::{Pick, items};
use rocarray::prelude::*;
use rocarray::{Integer, Operand};
use rocarray_tests::Random;
use std::cell::OnceCell;
use std::fmt::{Debug, Write};
use std::rc::Rc;

/// An integer whose wrapping arithmetic is that of `i64`, truncated.
pub trait Int: Integer + Debug + Into<i64> {
    fn wrap(x: i64) -> Self;
}

macro_rules! ints {
    ($($t:ty),*) => {$(
        impl Int for $t {
            fn wrap(x: i64) -> Self {
                x as Self
            }
        }
    )*};
}
ints!(i8, i16, i32, i64);

/// An expression, and the value that it must have.
#[derive(Clone)]
pub struct Value<'a, T> {
    pub expr: Expr<'a, T>,
    pub host: Rc<Host<T>>,
    /// Its number in the log.
    id: usize,
}

impl<T> Value<'_, T> {
    pub fn shape(&self) -> &[usize] {
        &self.host.shape
    }
}

/// Room for the arrays that a tree borrows.
pub fn arena<T>() -> Vec<OnceCell<RocArray<T>>> {
    (0..64).map(|_| OnceCell::new()).collect()
}

pub struct Tree<'a, T> {
    pub random: Random,
    /// A line for each step, for the message of a failure.
    pub log: String,
    /// The most elements that a step may grow a value to.
    most: usize,
    arena: std::slice::Iter<'a, OnceCell<RocArray<T>>>,
    values: Vec<Value<'a, T>>,
}

/// A shape of rank 0 to 4 with some empty and length-1 axes, or else of 10^5 to 10^6 elements.
pub fn first_shape(random: &mut Random, is_large: bool) -> Vec<usize> {
    if !is_large {
        let rank = [0, 1, 1, 2, 2, 2, 2, 3, 3, 3, 4][random.below(11)];
        let mut room = 2000;
        let mut length = |_| {
            let len = [1, 1, 2, 3, 3, 4, 5, 5, 7, 8, 8, 16, 17, 33, 65][random.below(15)].min(room);
            room /= len;
            if random.below(40) == 0 { 0 } else { len }
        };
        return (0..rank).map(&mut length).collect();
    }
    let mut room: usize = [110_000, 110_000, 110_000, 140_000, 270_000, 900_000][random.below(6)];
    let (is_aligned, mut shape) = (random.below(2) == 0, Vec::new());
    for _ in 0..[0, 1, 1, 1, 2, 2, 3][random.below(7)] {
        let lengths = if is_aligned { [2, 4, 8, 64, 256, 1024] } else { [1, 3, 7, 33, 301, 1025] };
        let len = lengths[random.below(6)];
        if room / len >= 64 {
            shape.push(len);
            room /= len;
        }
    }
    let last = if is_aligned { room.next_multiple_of(16) } else { room | 1 };
    shape.insert(random.below(shape.len() + 1), last);
    shape
}

impl<'a, T: Int> Tree<'a, T> {
    pub fn new(random: Random, arena: &'a [OnceCell<RocArray<T>>], first_len: usize) -> Self {
        let most = (3 * first_len).clamp(4000, 1_500_000);
        Self { random, log: String::new(), most, arena: arena.iter(), values: Vec::new() }
    }

    pub fn value(&mut self, text: String, expr: Expr<'a, T>, host: Host<T>) -> Value<'a, T> {
        let id = self.values.len();
        writeln!(self.log, "v{id}: {:?} = {text}", host.shape).unwrap();
        self.values.push(Value { expr, host: Rc::new(host), id });
        self.values[id].clone()
    }

    fn keep(&mut self, array: RocArray<T>) -> &'a RocArray<T> {
        self.arena.next().expect("room for another array").get_or_init(|| array)
    }

    /// A number from `-reach` to `reach`.
    fn signed(&mut self, reach: usize) -> isize {
        self.random.below(2 * reach + 1) as isize - reach as isize
    }

    pub fn random_host(&mut self, shape: &[usize]) -> Host<T> {
        Host::from_fn(shape, |_| T::wrap(self.random.bits() as i64 >> 52))
    }

    /// A copy of `host` on the device, dense or in a random layout.
    fn place(&mut self, host: &Host<T>) -> ArrayView<'a, T> {
        if host.data.is_empty() || self.random.below(2) == 0 {
            return self.keep(host.upload()).view();
        }
        let placement = Placement::random(&mut self.random, host.shape.len());
        placement.view(self.keep(placement.storage(host, T::wrap(99)).upload()))
    }

    pub fn leaf(&mut self, shape: &[usize]) -> Value<'a, T> {
        let host = self.random_host(shape);
        let view = self.place(&host);
        self.value(format!("an array with strides {:?}", view.strides()), view.into_expr(), host)
    }

    /// A shape that broadcasts to `shape`, and is most often the same.
    pub fn narrower(&mut self, shape: &[usize]) -> Vec<usize> {
        let skipped =
            if self.random.below(4) == 0 { self.random.below(shape.len() + 1) } else { 0 };
        shape[skipped..]
            .iter()
            .map(|&len| if self.random.below(5) == 0 { 1 } else { len })
            .collect()
    }

    pub fn slice(&mut self, x: &Value<'a, T>, picks: &[Pick]) -> Value<'a, T> {
        let items = items(picks, x.shape());
        let expr = if self.random.below(2) == 0 { x.expr.slice(items) } else { x.expr.at(items) };
        self.value(format!("v{}.slice({picks:?})", x.id), expr, x.host.slice(picks))
    }

    pub fn random_slice(&mut self, x: &Value<'a, T>) -> Value<'a, T> {
        let picks: Vec<_> =
            x.shape().iter().map(|&of| Pick::random(&mut self.random, of)).collect();
        self.slice(x, &picks)
    }

    pub fn permute(&mut self, x: &Value<'a, T>) -> Value<'a, T> {
        let mut axes: Vec<_> = (0..x.shape().len()).rev().collect();
        if self.random.below(2) == 0 {
            return self.value(format!("v{}.t()", x.id), x.expr.t(), x.host.permute(&axes));
        }
        (1..axes.len()).for_each(|k| axes.swap(k, self.random.below(k + 1)));
        self.value(
            format!("v{}.permute({axes:?})", x.id),
            x.expr.permute(&axes),
            x.host.permute(&axes),
        )
    }

    pub fn reshape(&mut self, x: &Value<'a, T>, shape: &[usize]) -> Value<'a, T> {
        self.value(format!("v{}.reshape(..)", x.id), x.expr.reshape(shape), x.host.reshape(shape))
    }

    /// A reshape that merges and splits axes, with or without regard to the old ones.
    fn random_reshape(&mut self, x: &Value<'a, T>) -> Value<'a, T> {
        let kept = self.random.below(x.shape().len().min(2) + 1);
        let (mut shape, mut rest) = (Vec::new(), x.shape()[kept..].iter().product::<usize>());
        for _ in 0..self.random.below(3) {
            let divisors: Vec<_> = (1..=65).filter(|divisor| rest % divisor == 0).collect();
            let len = divisors[self.random.below(divisors.len())];
            shape.push(len);
            rest /= len;
        }
        shape.insert(self.random.below(shape.len() + 1), rest);
        self.reshape(x, &[&x.shape()[..kept], &shape].concat())
    }

    fn insert_axis(&mut self, x: &Value<'a, T>, axis: usize) -> Value<'a, T> {
        let host = Host::clone(&x.host).insert_axis(axis);
        self.value(format!("v{}.insert_axis({axis})", x.id), x.expr.insert_axis(axis), host)
    }

    /// A reversal or a roll of one axis.
    pub fn rearrange(&mut self, x: &Value<'a, T>) -> Value<'a, T> {
        if x.shape().is_empty() {
            return x.clone();
        }
        let axis = self.random.below(x.shape().len());
        let len = x.shape()[axis];
        if self.random.below(3) == 0 {
            let host = x.host.slice_axis(axis, Pick::Run { low: 0, len, step: -1 });
            return self.value(format!("v{}.reverse({axis})", x.id), x.expr.reverse(axis), host);
        }
        let reach = [2, 2 * len][self.random.below(2)];
        let shift = self.signed(reach);
        let text = format!("v{}.roll({axis}, {shift})", x.id);
        self.value(text, x.expr.roll(axis, shift), x.host.roll(axis, shift))
    }

    /// Any view but a triangle.
    pub fn view(&mut self, x: &Value<'a, T>) -> Value<'a, T> {
        let (id, rank) = (x.id, x.shape().len());
        let axis = self.random.below(rank.max(1));
        let growth = if rank < 5 { self.most / x.host.data.len().max(1) } else { 0 };
        match self.random.below(14) {
            0..2 => self.permute(x),
            2..4 => self.random_reshape(x),
            4..6 => self.rearrange(x),
            6 if rank < 5 => {
                let axis = self.random.below(rank + 1);
                self.insert_axis(x, axis)
            }
            7 if growth >= 3 => {
                let mut shape = x.shape().to_vec();
                match shape.iter().position(|&len| len == 1) {
                    Some(axis) => shape[axis] = 3,
                    None => shape.insert(0, 2),
                }
                let text = format!("v{id}.broadcast(..)");
                self.value(text, x.expr.broadcast(&shape), x.host.broadcast(&shape))
            }
            8 if rank >= 2 => {
                let offset = self.signed(x.shape()[rank - 1].min(x.shape()[rank - 2]).min(3));
                let text = format!("v{id}.diagonal({offset})");
                self.value(text, x.expr.diagonal(offset), x.host.diagonal(offset))
            }
            9 if rank > 0 && growth > 0 && x.shape()[axis] > 0 => {
                let whole = x.shape()[axis];
                let len = [1 + self.random.below(growth.min(9)), whole][self.random.below(5) / 4];
                let len = len.min(whole);
                let text = format!("v{id}.windows({axis}, {len})");
                self.value(text, x.expr.windows(axis, len), x.host.windows(axis, len))
            }
            10 | 11 if rank > 0 && growth >= 2 => {
                let most = x.shape()[axis].clamp(1, 4);
                let [before, after] = [(); 2].map(|()| self.random.below(most + 1));
                let value = T::wrap(self.random.below(8) as i64);
                let text = format!("v{id}.pad({axis}, {before}, {after}, {value:?})");
                let host = x.host.pad(axis, before, after, value);
                self.value(text, x.expr.pad(axis, before, after, value), host)
            }
            _ => self.random_slice(x),
        }
    }

    fn triangle(&mut self, x: &Value<'a, T>) -> Value<'a, T> {
        let (k, zero) = (self.signed(4), T::wrap(0));
        match self.random.below(2) {
            0 => self.value(
                format!("v{}.triu({k})", x.id),
                x.expr.triu(k),
                x.host.band(zero, |d| d >= k),
            ),
            _ => self.value(
                format!("v{}.tril({k})", x.id),
                x.expr.tril(k),
                x.host.band(zero, |d| d <= k),
            ),
        }
    }

    pub fn combine(&mut self, x: &Value<'a, T>, y: &Value<'a, T>) -> Value<'a, T> {
        let (a, b) = (&x.expr, &y.expr);
        let (name, expr, function): (_, _, fn(i64, i64) -> i64) = match self.random.below(8) {
            0..3 => ("+", a + b, i64::wrapping_add),
            3..5 => ("-", a - b, i64::wrapping_sub),
            5 => ("*", a * b, i64::wrapping_mul),
            6 => ("^", a ^ b, |a, b| a ^ b),
            _ => ("max", select(a.gt(b), a, b), i64::max),
        };
        let rank = x.shape().len().max(y.shape().len());
        let [p, q] = [x, y].map(|v| [&vec![1; rank - v.shape().len()], v.shape()].concat());
        let shape: Vec<_> = p.into_iter().zip(q).map(|(p, q)| if p == 1 { q } else { p }).collect();
        let apply = |a: T, b: T| T::wrap(function(a.into(), b.into()));
        let host = match x.shape() == shape {
            true => x.host.zip(&y.host, apply),
            false => x.host.broadcast(&shape).zip(&y.host, apply),
        };
        self.value(format!("v{} {name} v{}", x.id, y.id), expr, host)
    }

    /// Most often one axis. There are none only at rank 0.
    pub fn axes(&mut self, rank: usize) -> Vec<usize> {
        let (one, are_more) = (self.random.below(rank.max(1)), self.random.below(3) == 0);
        (0..rank).filter(|&axis| axis == one || (are_more && self.random.below(2) == 0)).collect()
    }

    pub fn sum(&mut self, x: &Value<'a, T>, axes: &[usize]) -> Value<'a, T> {
        let sum = |row: &[T]| T::wrap(row.iter().fold(0i64, |sum, &x| sum.wrapping_add(x.into())));
        let expr = match axes.len() == x.shape().len() {
            true => x.expr.sum_all().cast(),
            false => x.expr.sum_axis(axes).cast(),
        };
        self.value(format!("v{}.sum_axis({axes:?})", x.id), expr, x.host.reduce(axes, sum))
    }

    pub fn reduce(&mut self, x: &Value<'a, T>, axes: &[usize]) -> Value<'a, T> {
        if axes.is_empty() || axes.iter().any(|&axis| x.shape()[axis] == 0) {
            return self.sum(x, axes);
        }
        let least = |row: &[T]| (0..row.len()).min_by_key(|&k| row[k].into()).unwrap();
        let greatest = |row: &[T]| T::wrap(row.iter().map(|&x| x.into()).max().unwrap());
        let (name, expr, host) = match self.random.below(6) {
            0 => ("max", x.expr.max_axis(axes), x.host.reduce(axes, greatest)),
            1 => ("min", x.expr.min_axis(axes), x.host.reduce(axes, |row| row[least(row)])),
            2 => {
                let host = x.host.reduce(axes, |row| T::wrap(least(row) as i64));
                ("argmin", x.expr.argmin_axis(axes).cast(), host)
            }
            _ => return self.sum(x, axes),
        };
        self.value(format!("v{}.{name}_axis({axes:?})", x.id), expr, host)
    }

    /// Combines `x` with a reduction of itself that is broadcast back.
    pub fn normalise(&mut self, x: &Value<'a, T>) -> Value<'a, T> {
        let axes = self.axes(x.shape().len());
        let reduced = self.reduce(x, &axes);
        let restored = axes.iter().fold(reduced, |value, &axis| self.insert_axis(&value, axis));
        self.combine(x, &restored)
    }

    /// Combines slices of `x` at several offsets.
    fn stencil(&mut self, x: &Value<'a, T>) -> Value<'a, T> {
        let margin = |&len: &usize| self.random.below(len.clamp(1, 7));
        let margins: Vec<_> = x.shape().iter().map(margin).collect();
        let point = |tree: &mut Self| {
            let pick = |(&len, &margin): (&usize, &usize)| Pick::Run {
                low: tree.random.below(margin + 1),
                len: len - margin,
                step: 1,
            };
            let picks: Vec<_> = x.shape().iter().zip(&margins).map(pick).collect();
            tree.slice(x, &picks)
        };
        let first = point(self);
        (0..1 + self.random.below(2)).fold(first, |sum, _| {
            let next = point(self);
            self.combine(&sum, &next)
        })
    }

    /// Evaluates `x`, and concatenates or stacks it with arrays in other layouts.
    fn join(&mut self, x: &Value<'a, T>) -> Value<'a, T> {
        let is_stack = x.shape().is_empty() || self.random.below(3) == 0;
        let axis = self.random.below(x.shape().len() + usize::from(is_stack));
        let own = x.expr.eval().unwrap_or_else(|error| panic!("{error}\n{}", self.log));
        let mut parts = vec![(self.keep(own).view(), Host::clone(&x.host))];
        for _ in 0..1 + self.random.below(2) {
            let mut shape = x.shape().to_vec();
            if !is_stack {
                shape[axis] = [0, 1, shape[axis] / 2, shape[axis]][self.random.below(4)];
            }
            let host = self.random_host(&shape);
            let part = (self.place(&host), host);
            parts.insert(self.random.below(parts.len() + 1), part);
        }
        let (views, mut hosts): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
        let (name, joined) = if is_stack {
            hosts = hosts.into_iter().map(|host| host.insert_axis(axis)).collect();
            ("stack", RocArray::stack(axis, &views))
        } else {
            ("concatenate", RocArray::concatenate(axis, &views))
        };
        let layouts: Vec<_> = views.iter().map(|view| (view.shape(), view.strides())).collect();
        let text = format!("{name}({axis}, {layouts:?}), one of them v{}", x.id);
        let joined = joined.unwrap_or_else(|error| panic!("{error}\n{}{text}", self.log));
        let expr = self.keep(joined).into_expr();
        self.value(text, expr, Host::concatenate(axis, &hosts))
    }

    /// Any step from `x`.
    pub fn grow(&mut self, x: &Value<'a, T>) -> Value<'a, T> {
        let rank = x.shape().len();
        match self.random.below(24) {
            0..3 => {
                let shape = self.narrower(x.shape());
                let y = self.leaf(&shape);
                self.combine(&y, x)
            }
            3..6 => {
                // Any earlier value that broadcasts to `x`, which is then shared.
                let fits = |y: &&Value<T>| {
                    let mut pairs = y.shape().iter().rev().zip(x.shape().iter().rev());
                    y.shape().len() <= rank && pairs.all(|(y, x)| y == x || *y == 1)
                };
                let fitting: Vec<_> = self.values.iter().filter(fits).collect();
                let y = fitting[self.random.below(fitting.len())].clone();
                let y = if self.random.below(2) == 0 { self.rearrange(&y) } else { y };
                self.combine(x, &y)
            }
            6..8 => self.stencil(x),
            8..10 => self.normalise(x),
            10..12 => {
                let axes = self.axes(rank);
                self.reduce(x, &axes)
            }
            12 => {
                let (axes, y) = (self.axes(rank), self.rearrange(x));
                let siblings = [x, &y].map(|value| self.reduce(value, &axes));
                self.combine(&siblings[0], &siblings[1])
            }
            13 if rank >= 2 => self.triangle(x),
            14 if rank < 5 && 3 * x.host.data.len() <= self.most => self.join(x),
            _ => self.view(x),
        }
    }
}
