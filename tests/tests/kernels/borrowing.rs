//! Structs that hold slices and views, aliases for parameters, and structs that are not `Copy`.

use std::ops::{Index, IndexMut};

use rocarray::prelude::*;

use crate::{agrees, fault};

mod sparse {
    use std::ops::Range;

    use rocarray::prelude::*;

    #[derive(Clone, Copy, DeviceStruct)]
    pub struct Rows<'a, T> {
        pub starts: &'a [u32],
        pub columns: &'a [u32],
        pub values: &'a [T],
    }

    #[roc_device]
    impl<T: Element> Rows<'_, T> {
        fn span(&self, row: usize) -> Range<usize> {
            self.starts[row] as usize..self.starts[row + 1] as usize
        }

        pub fn entries(&self, row: usize) -> impl Iterator<Item = (usize, T)> {
            self.span(row).map(|at| (self.columns[at] as usize, self.values[at]))
        }
    }
}

use sparse::{Rows, RowsArgs};

type Input<'a> = &'a [f32];
type Output<'a> = ViewMut<'a, f32, 2>;

#[derive(DeviceStruct)]
struct Problem<'a> {
    matrix: Rows<'a, f32>,
    out: Output<'a>,
    visits: &'a mut [u32],
    scale: Option<f32>,
}

#[roc_device]
impl Problem<'_> {
    fn finish(&mut self, row: usize, value: f32) {
        self.out[[row, 1]] = value * self.scale.unwrap_or(1.0);
        atomic_add(&mut self.visits[0], 1);
    }
}

#[roc_kernel]
fn multiply(mut problem: Problem, x: Input) {
    let row = global_id().x;
    let entries = problem.matrix.entries(row);
    let sum = entries.map(|(column, value)| value * x[column]).sum();
    problem.finish(row, sum);
}

#[test]
fn a_parameter_holds_arrays() {
    let (starts, columns) = (RocArray::from(&[0u32, 2, 2, 3]), RocArray::from(&[0u32, 2, 1]));
    let (values, x) = (RocArray::from(&[1.0f32, 2.0, 3.0]), RocArray::from(&[10.0f32, 20.0, 30.0]));
    let (mut out, mut visits) = (RocArray::zeros([3, 2]).unwrap(), RocArray::zeros(1).unwrap());
    let mut launch = |rows: usize| {
        let matrix = RowsArgs { starts: &starts, columns: &columns, values: &values };
        multiply(ProblemArgs { matrix, out: &mut out, visits: &mut visits, scale: Some(2.0) }, &x)
            .launch(rows)
    };
    assert!(fault(launch(4)).to_string().contains("self.starts[row + 1]"));
    launch(3).unwrap();
    assert_eq!(out.to_vec().unwrap(), [0.0, 140.0, 0.0, 0.0, 0.0, 120.0]);
    assert_eq!(visits.to_vec().unwrap(), [6]);

    let (matrix, mut flat) = (
        RowsArgs { starts: &starts, columns: &columns, values: &values },
        RocArray::zeros(6).unwrap(),
    );
    let error =
        multiply(ProblemArgs { matrix, out: &mut flat, visits: &mut visits, scale: None }, &x)
            .launch(3);
    assert!(error.unwrap_err().to_string().contains("Problem::out"));
}

#[derive(DeviceStruct)]
struct Grid<'a> {
    cells: &'a mut [i32],
    width: usize,
}

#[roc_device]
impl<'a> Grid<'a> {
    fn new(cells: &'a mut [i32], width: usize) -> Self {
        Self { cells, width }
    }

    fn max(&self) -> Option<Peak<'_>> {
        let (at, value) = self.cells.iter().enumerate().max_by_key(|(_, value)| **value)?;
        Some(Peak { value, row: at / self.width })
    }

    fn into_row(self, row: usize) -> Cursor<'a> {
        Cursor(&self.cells[row * self.width..][..self.width])
    }
}

#[roc_device]
impl Index<(usize, usize)> for Grid<'_> {
    type Output = i32;

    fn index(&self, (row, column): (usize, usize)) -> &i32 {
        &self.cells[row * self.width + column]
    }
}

#[roc_device]
impl IndexMut<(usize, usize)> for Grid<'_> {
    fn index_mut(&mut self, (row, column): (usize, usize)) -> &mut i32 {
        &mut self.cells[row * self.width + column]
    }
}

#[derive(DeviceStruct)]
struct Peak<'a> {
    value: &'a i32,
    row: usize,
}

#[derive(DeviceStruct)]
struct Cursor<'a>(&'a [i32]);

#[roc_device]
impl<'a> Iterator for Cursor<'a> {
    type Item = &'a i32;

    fn next(&mut self) -> Option<&'a i32> {
        let (first, rest) = self.0.split_first()?;
        self.0 = rest;
        Some(first)
    }
}

#[derive(Default, DeviceStruct)]
struct Stack {
    items: [i32; 4],
    len: usize,
}

#[roc_device]
impl Stack {
    fn push(&mut self, item: i32) {
        self.items[self.len] = item;
        self.len += 1;
    }

    fn with(mut self, item: i32) -> Option<Self> {
        (self.len < 3).then(|| self.push(item))?;
        Some(self)
    }
}

#[test]
fn a_variable_holds_references() {
    #[roc_device]
    fn uses(mut cells: [i32; 6]) -> [i32; 5] {
        let mut grid = Grid::new(&mut cells, 3);
        grid[(1, 2)] += grid[(0, 1)];
        let Some(Peak { value: &top, row }) = grid.max() else { return [0; 5] };
        let mut stack = Stack::default();
        for item in grid.into_row(row).filter(|item| **item > 0) {
            stack.push(*item);
        }
        let len = match stack.with(top) {
            Some(stack) if stack.len == 2 => stack.items[0],
            Some(Stack { len, .. }) => len as i32,
            None => -1,
        };
        let whole = Grid { cells: &mut cells, width: 2 };
        [top, row as i32, len, whole[(2, 1)], Cursor(&cells[1..]).sum()]
    }
    agrees!(uses, [i32; 6] => [i32; 5], [[1, 2, 3, 4, 5, 6], [9, -1, 0, 2, 2, 2], [0, -7, 0, -1, 3, 5]]);
}
