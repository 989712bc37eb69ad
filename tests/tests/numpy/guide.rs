//! The tables of `docs/numpy.md` name every function of the standard, and only what this test compares.

use proc_macro2::{TokenStream, TokenTree};
use std::collections::HashSet;

/// The functions of the Python array API standard 2025.12. Four of `linalg` are in its main namespace too.
const STANDARD: &str = "
    __array_namespace_info__ abs acos acosh add all any arange argmax argmin argsort asarray asin asinh
    astype atan atan2 atanh bitwise_and bitwise_invert bitwise_left_shift bitwise_or bitwise_right_shift
    bitwise_xor broadcast_arrays broadcast_shapes broadcast_to can_cast ceil clip concat conj copysign
    cos cosh count_nonzero cumulative_prod cumulative_sum diff divide empty empty_like equal exp
    expand_dims expm1 eye fft.fft fft.fftfreq fft.fftn fft.fftshift fft.hfft fft.ifft fft.ifftn
    fft.ifftshift fft.ihfft fft.irfft fft.irfftn fft.rfft fft.rfftfreq fft.rfftn finfo flip floor
    floor_divide from_dlpack full full_like greater greater_equal hypot iinfo imag isdtype isfinite isin
    isinf isnan less less_equal linalg.cholesky linalg.cross linalg.det linalg.diagonal linalg.eig
    linalg.eigh linalg.eigvals linalg.eigvalsh linalg.inv linalg.matmul linalg.matrix_norm
    linalg.matrix_power linalg.matrix_rank linalg.matrix_transpose linalg.outer linalg.pinv linalg.qr
    linalg.slogdet linalg.solve linalg.svd linalg.svdvals linalg.tensordot linalg.trace linalg.vecdot
    linalg.vector_norm linspace log log10 log1p log2 logaddexp logical_and logical_not logical_or
    logical_xor max maximum mean meshgrid min minimum moveaxis multiply negative nextafter nonzero
    not_equal ones ones_like permute_dims positive pow prod real reciprocal remainder repeat reshape
    result_type roll round searchsorted sign signbit sin sinh sort sqrt square squeeze stack std
    subtract sum take take_along_axis tan tanh tile tril triu trunc unique_all unique_counts
    unique_inverse unique_values unstack var where zeros zeros_like
";

/// Those that have no counterpart, and one that needs NumPy in its own process, as `examples/dlpack.py` has.
const NOT_COMPARED: [&str; 5] =
    ["__array_namespace_info__", "can_cast", "isdtype", "result_type", "from_dlpack"];

macro_rules! sources {
    ($($module:ident)*) => {
        [$(include_str!(concat!(stringify!($module), ".rs"))),*]
    };
}

/// The code spans of the first two cells of each row, in the tables that pair Python with Rust.
fn rows() -> impl Iterator<Item = [Vec<&'static str>; 2]> {
    let tables = include_str!("../../../docs/numpy.md").split("\n\n");
    let tables =
        tables.filter(|text| text.starts_with("| NumPy |") || text.starts_with("| SciPy |"));
    tables.flat_map(|table| table.lines().skip(2)).map(|row| {
        let mut cells = row.split(" | ").map(|cell| cell.split('`').skip(1).step_by(2).collect());
        [cells.next().unwrap(), cells.next().unwrap()]
    })
}

fn function(call: &str) -> &str {
    call.split('(').next().unwrap()
}

fn is_apart(letter: char) -> bool {
    !letter.is_alphanumeric() && letter != '_'
}

/// The Rust identifiers of some source, and the words that follow a dot in its strings, which are Python.
#[derive(Default)]
struct Names {
    rust: HashSet<String>,
    python: HashSet<String>,
}

impl Names {
    fn add(&mut self, tokens: TokenStream) {
        for token in tokens {
            match token {
                TokenTree::Group(group) => self.add(group.stream()),
                TokenTree::Ident(name) => self.rust.extend([name.to_string()]),
                TokenTree::Literal(text) => {
                    let text = text.to_string();
                    let words =
                        text.split('.').skip(1).filter_map(|rest| rest.split(is_apart).next());
                    self.python.extend(words.map(str::to_owned));
                }
                TokenTree::Punct(_) => {}
            }
        }
    }
}

#[test]
fn each_function_of_the_standard_has_a_row() {
    let listed: HashSet<_> = rows().map(|[python, _]| function(python[0])).collect();
    let missing = Vec::from_iter(STANDARD.split_whitespace().filter(|name| !listed.contains(name)));
    assert!(missing.is_empty(), "docs/numpy.md has no row for {missing:?}");
}

#[test]
fn each_row_is_compared() {
    let (mut used, mut missing) = (Names::default(), Vec::new());
    let sources = sources!(algorithms elementwise fft files mtx products reductions shapes solvers sparse spellings);
    sources.iter().for_each(|source| used.add(source.parse().unwrap()));
    for [python, rust] in rows().filter(|[python, _]| !NOT_COMPARED.contains(&function(python[0])))
    {
        assert!(!rust.is_empty(), "{python:?} has no counterpart");
        let theirs = python.iter().filter_map(|call| function(call).rsplit('.').next());
        missing.extend(
            theirs
                .filter(|&name| !used.python.contains(name))
                .map(|name| format!("Python's {name}")),
        );
        let calls = rust.iter().flat_map(|code| code.rsplit('(').skip(1));
        let ours =
            calls.filter_map(|before| before.trim_end_matches("::<U>").rsplit(is_apart).next());
        let ours = ours.filter(|&name| !name.is_empty() && !used.rust.contains(name));
        missing.extend(ours.map(|name| format!("our {name}")));
    }
    assert!(
        missing.is_empty(),
        "docs/numpy.md has these, but no test here calls them: {missing:?}"
    );
}
