//! Users' own `impl`s of the standard traits.
#![allow(clippy::all, reason = "each form is under test")]

use std::cmp::Ordering;
use std::ops::{Add, AddAssign, BitOr, Index, IndexMut, Mul, MulAssign, Neg, Not, Shl, Sub};

use rocarray::prelude::*;

use crate::{agrees, fault, pairs};

#[derive(Clone, Copy, Debug, PartialEq, DeviceStruct)]
struct Pair<T> {
    x: T,
    y: T,
}

#[derive(Clone, Copy, DeviceStruct)]
struct Matrix([[i32; 2]; 2]);

#[derive(Clone, Copy, DeviceStruct)]
struct Row([i32; 2]);

#[derive(Clone, Copy, PartialEq, DeviceStruct)]
enum Axis {
    X,
    Y,
}

#[roc_device]
mod operators {
    use super::*;

    impl<T: Add<Output = T>> Add for Pair<T> {
        type Output = Self;

        fn add(self, other: Self) -> Self::Output {
            Self::Output { x: self.x + other.x, y: self.y + other.y }
        }
    }

    impl<T: Copy + Sub<Output = T>> Sub<&Pair<T>> for &Pair<T> {
        type Output = Pair<T>;

        fn sub(self, other: &Pair<T>) -> Pair<T> {
            Pair { x: self.x - other.x, y: self.y - other.y }
        }
    }

    impl<T: Copy + AddAssign> AddAssign<T> for Pair<T> {
        fn add_assign(&mut self, step: T) {
            self.x += step;
        }
    }

    impl Mul<Pair<f32>> for f32 {
        type Output = Pair<f32>;

        fn mul(self, pair: Pair<f32>) -> Pair<f32> {
            Pair { x: self * pair.x, y: self * pair.y }
        }
    }

    impl Mul<Pair<i32>> for Matrix {
        type Output = Pair<i32>;

        fn mul(self, Pair { x, y }: Pair<i32>) -> Pair<i32> {
            let [x, y] = self.0.map(|row| row[0] * x + row[1] * y);
            Pair { x, y }
        }
    }

    impl Mul<Row> for Matrix {
        type Output = i32;

        fn mul(self, row: Row) -> i32 {
            self[(0, 1)] * row.0[0] - self[1][1] * row.0[1]
        }
    }

    impl Mul<i32> for Matrix {
        type Output = Self;

        fn mul(self, scale: i32) -> Self {
            Self(self.0.map(|row| row.map(|v| v * scale)))
        }
    }

    impl Mul<u8> for Matrix {
        type Output = i32;

        fn mul(self, scale: u8) -> i32 {
            self[0][0] + scale as i32
        }
    }

    impl MulAssign<i32> for Matrix {
        fn mul_assign(&mut self, scale: i32) {
            *self = *self * scale;
        }
    }

    impl Neg for &Row {
        type Output = Row;

        fn neg(self) -> Row {
            Row([-self.0[1], self.0[0]])
        }
    }

    impl Not for Axis {
        type Output = Axis;

        fn not(self) -> Axis {
            if self == Axis::X { Axis::Y } else { Axis::X }
        }
    }

    impl BitOr for Row {
        type Output = i32;

        fn bitor(self, other: Row) -> i32 {
            self.0[0] | other.0[1]
        }
    }

    impl Shl<usize> for Row {
        type Output = i32;

        fn shl(self, at: usize) -> i32 {
            self.0[at]
        }
    }

    impl Index<(usize, usize)> for Matrix {
        type Output = i32;

        fn index(&self, (row, column): (usize, usize)) -> &i32 {
            &self.0[row][column]
        }
    }

    impl IndexMut<(usize, usize)> for Matrix {
        // This differs from `index`, so that a test can tell which ran.
        fn index_mut(&mut self, (row, column): (usize, usize)) -> &mut Self::Output {
            &mut self.0[column][row]
        }
    }

    impl Index<usize> for Matrix {
        type Output = [i32];

        fn index(&self, row: usize) -> &[i32] {
            &self.0[row]
        }
    }

    impl IndexMut<usize> for Matrix {
        fn index_mut(&mut self, row: usize) -> &mut [i32] {
            &mut self.0[1 - row]
        }
    }

    impl<T> Index<Axis> for Pair<T> {
        type Output = T;

        fn index(&self, axis: Axis) -> &T {
            match axis {
                Axis::X => &self.x,
                Axis::Y => &self.y,
            }
        }
    }
}

#[test]
fn a_type_has_any_number_of_operators_and_indices() {
    #[roc_device]
    fn product<A: Mul<B>, B>(a: A, b: B) -> A::Output
    where
        A::Output: DeviceValue,
    {
        a * b
    }

    #[roc_device]
    fn uses([m, n]: [i32; 2]) -> [i32; 10] {
        let (mut matrix, row) = (Matrix([[m, 2], [n, -3]]), Row([n, m]));
        let mut pair = Pair { x: m, y: 1 } + matrix * Pair { x: n, y: 2 };
        pair += 5;
        matrix *= 2;
        matrix[(0, 1)] += 7;
        matrix[0].swap(0, 1);
        matrix[1][0] = m - n;
        let axis = if m < n { Axis::X } else { Axis::Y };
        let scaled = 0.5 * Pair { x: m as f32, y: 3.0 } + Pair { x: 1.0, y: n as f32 };
        [
            pair[axis] - pair[!axis],
            (&pair - &Pair { x: n, y: n }).y,
            matrix * row + matrix * 3u8,
            product(matrix, row) + product(matrix, Pair { x: 1, y: m }).x,
            product(matrix, n)[(1, 0)],
            matrix[0].iter().sum::<i32>() * matrix[1].len() as i32,
            matrix[(0, 1)].abs(),
            -&row | row,
            row << (m & 1) as usize,
            (scaled[axis] * 4.0) as i32,
        ]
    }
    agrees!(uses, [i32; 2] => [i32; 10], pairs(&[-4, 0, 1, 6]));

    #[roc_kernel]
    fn outside(matrices: &mut [Matrix], column: usize) {
        matrices[0][(column, 0)] = 1;
    }
    let found = fault(outside(&mut RocArray::zeros(1).unwrap(), 2).launch(1)).to_string();
    assert!(found.contains("self.0[column][row]"), "{found}");
}

/// Ordered by `cost` alone, and backwards.
#[derive(Copy, DeviceStruct)]
struct Task {
    cost: f32,
    id: i32,
}

#[roc_device]
mod tasks {
    use super::*;

    impl PartialEq for Task {
        fn eq(&self, other: &Self) -> bool {
            self.cost == other.cost
        }
    }

    impl Eq for Task {}

    impl Ord for Task {
        fn cmp(&self, other: &Task) -> Ordering {
            other.cost.total_cmp(&self.cost)
        }
    }

    impl PartialOrd for Task {
        fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
            Some(self.cmp(other))
        }
    }

    impl Clone for Task {
        fn clone(&self) -> Self {
            Self { id: self.id + 100, ..*self }
        }
    }

    impl Default for Task {
        fn default() -> Self {
            Self { cost: 1.0, id: -1 }
        }
    }

    impl From<i32> for Task {
        fn from(id: i32) -> Self {
            Task { cost: (id % 3) as f32, id }
        }
    }

    impl From<(f32, i32)> for Task {
        fn from((cost, id): (f32, i32)) -> Self {
            Task { cost, id }
        }
    }

    impl From<Task> for i32 {
        fn from(task: Task) -> i32 {
            task.id * 2
        }
    }

    impl Into<(i32, bool)> for Axis {
        fn into(self) -> (i32, bool) {
            (3, self == Axis::X)
        }
    }

    impl Into<[f32; 2]> for Task {
        fn into(self) -> [f32; 2] {
            [self.cost, self.id as f32]
        }
    }
}

#[test]
fn derived_orders_have_extremes_and_functions_are_values() {
    use std::cmp::min;

    #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, DeviceStruct)]
    struct Hit(i32, u8);

    #[roc_device]
    trait Payoff {
        fn pay(&self, path: impl Iterator<Item = i32>) -> i32;
    }

    #[roc_device]
    impl Payoff for Hit {
        fn pay(&self, path: impl Iterator<Item = i32>) -> i32 {
            path.sum::<i32>() - self.0
        }
    }

    #[roc_device]
    fn twice(n: i32) -> i32 {
        n.wrapping_mul(2)
    }

    #[roc_device]
    fn both(first: impl Fn(i32, i32) -> Option<i32>, second: impl Fn(i32) -> i32, n: i32) -> i32 {
        first(n, i32::MAX - 2).map_or(-1, second)
    }

    #[roc_device]
    fn uses([m, n]: [i32; 2]) -> [i32; 6] {
        let (a, b, bases) = (Hit(m / 2, 1), Hit(n / 2, 0), b"ACgt");
        let mut next = m;
        let steps = std::iter::repeat_with(|| std::mem::replace(&mut next, n));
        let checked = [m, n].into_iter().try_for_each(|v| if v == 4 { Err(v) } else { Ok(()) });
        [
            a.max(b).1 as i32 + 2 * min(a, b).0,
            a.pay(steps.take(3)),
            both(i32::checked_add, twice, m),
            (1..=m).try_fold(n << 26, i32::checked_mul).unwrap_or(-1) + checked.err().unwrap_or(0),
            bases.iter().filter(|base| u8::is_ascii_lowercase(base)).count() as i32,
            bases.strip_prefix(b"AC").unwrap()[m as usize % 2]
                .eq_ignore_ascii_case(&b"GT"[n as usize % 2]) as i32,
        ]
    }
    agrees!(uses, [i32; 2] => [i32; 6], pairs(&[0, 1, 2, 4, 6]));
}

#[test]
fn comparisons_and_conversions_run_the_users_code() {
    #[roc_device]
    fn id(task: impl Into<Task>) -> i32 {
        task.into().id
    }

    #[roc_device]
    fn uses([m, n]: [i32; 2]) -> [i32; 9] {
        let (a, b): (Task, Task) = (Task::from(m), n.into());
        let mut tasks = [a, b, Task::default(), (2.5, 40).into()];
        let best = tasks.iter().max().unwrap().id;
        tasks.sort();
        let floats: [f32; 2] = b.into();
        let (number, is_x) = Axis::X.into();
        let (x, y) = <(i32, i32)>::from([m, n]);
        [
            (a == b) as i32 + 2 * (a != b) as i32 + 4 * (&a < &b) as i32 + 8 * (a >= b) as i32,
            a.cmp(&b) as i32 + 10 * a.max(b).id + 100 * std::cmp::min(a, b).id,
            best,
            tasks.iter().fold(0, |all, task| all * 7 + task.id),
            tasks[1..].contains(&a) as i32,
            i32::from(a.clone()) + std::mem::take(&mut tasks[0]).id + tasks[0].id,
            (floats[0] + floats[1]) as i32,
            id(m) + id(b) + id((0.0, 3)),
            x - y + number + is_x as i32,
        ]
    }
    agrees!(uses, [i32; 2] => [i32; 9], pairs(&[0, 1, 2, 4, 6]));
}
