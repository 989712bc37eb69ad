//! Writes the C++ of the functions that the table of operations defines in one line.

use crate::base::operation::{Cpp, Operation};

/// The library functions that headers or formulas call and no row names, with their operand counts.
const ALSO_NEEDED: [(&str, usize); 6] =
    [("round", 1), ("fabs", 1), ("fmin", 2), ("fmax", 2), ("fmod", 2), ("copysign", 2)];

/// Defines `ROC_UNARY_MATH(F)` and `ROC_BINARY_MATH(F)`, which apply `F` to the name of each
/// function of the C library that is in use. Each vendor's header defines those in `roc::hw`.
pub(super) fn library_lists() -> String {
    let mut functions = ALSO_NEEDED.to_vec();
    for &operation in Operation::ALL {
        for form in [operation.float(), operation.array_cpp()] {
            if let Some(Cpp::Library(function)) = form
                && !functions.contains(&(function, operation.operands()))
            {
                functions.push((function, operation.operands()));
            }
        }
    }
    let mut text = String::new();
    for (list, count) in [("ROC_UNARY_MATH", 1), ("ROC_BINARY_MATH", 2)] {
        text += &format!("#define {list}(F)");
        for (function, _) in functions.iter().filter(|(_, operands)| *operands == count) {
            text += &format!(" F({function})");
        }
        text += "\n";
    }
    text
}

/// Defines in `namespace` the function of each operation for which `column` gives a definition.
///
/// `f16` and `bf16` compute in `f32`, which is what `widen` gives for them.
pub(crate) fn real_functions(namespace: &str, column: fn(Operation) -> Option<Cpp>) -> String {
    let mut text = format!("namespace {namespace} {{\n");
    for &operation in Operation::ALL {
        let name = operation.name();
        let definition = match column(operation) {
            None | Some(Cpp::Header) => continue,
            Some(Cpp::Library(function)) if operation.operands() == 2 => format!(
                "T {name}(T x, Given<T> y) {{ return roc::cast<T>(hw::{function}(widen(x), widen(y))); }}"
            ),
            Some(Cpp::Library(function)) => {
                format!("T {name}(T x) {{ return roc::cast<T>(hw::{function}(widen(x))); }}")
            }
            Some(Cpp::Formula(formula)) => format!(
                "T {name}(T value) {{ typedef decltype(widen(value)) W; W x = widen(value); \
                 return roc::cast<T>(W({formula})); }}"
            ),
            Some(Cpp::Operator(sign)) => format!("T {name}(T x, T y) {{ return T(x {sign} y); }}"),
            Some(Cpp::Comparison(sign)) => {
                format!("bool {name}(T x, T y) {{ return x {sign} y; }}")
            }
        };
        text += &format!("template <class T> ROC_FN {definition}\n");
    }
    text + "}\n"
}

/// Defines the functions of a complex number that the table gives a formula for.
pub(super) fn complex_functions() -> String {
    let mut text = String::from("namespace roc {\n");
    for &operation in Operation::ALL {
        if let Some(Cpp::Formula(parts)) = operation.complex() {
            let name = operation.name();
            text += &format!(
                "template <class T> ROC_FN Complex<T> {name}(Complex<T> z) {{ return {{{parts}}}; }}\n"
            );
        }
    }
    text + "}\n"
}
