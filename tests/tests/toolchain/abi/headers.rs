//! Facts from C headers, by a C++ program.

use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::process::Command;

use rocarray_tests::TempDir;

use super::{Facts, Selection, run_probe};

const SHAPES: &str = r#"
#include <cstddef>
#include <iostream>
#include <string>
#include <type_traits>

template <class T, class = void> constexpr size_t size = 0;
template <class T> constexpr size_t size<T, decltype(void(sizeof(T)))> = sizeof(T);

template <class T> struct Shape {
    static std::string text() {
        if constexpr (std::is_void_v<T>) return "v";
        else if constexpr (size<T> == 0) return "v";
        else return (std::is_class_v<T> ? "s" : std::is_floating_point_v<T> ? "f" : "i") + std::to_string(size<T>);
    }
};
template <class T> struct Shape<T*> {
    static std::string text() { return "*" + Shape<std::remove_cv_t<T>>::text(); }
};
template <class R, class... A> struct Shape<R (*)(A...)> {
    static std::string text() {
        std::string all = (std::string() + ... + ("," + Shape<A>::text()));
        return "(" + all.erase(0, 1) + ")" + Shape<R>::text();
    }
};
"#;

pub fn facts(wanted: &Selection, include: &Path, preamble: &str) -> Facts {
    let mut body = String::new();
    let mut fact = |name: &str, value: String| {
        writeln!(body, "std::cout << \"{name} \" << {value} << '\\n';").unwrap();
    };
    for function in &wanted.functions {
        fact(function.name, format!("Shape<decltype(&{})>::text()", function.name));
    }
    for (name, _) in &wanted.constants {
        fact(name, format!("(long long)({name})"));
    }
    for layout in &wanted.structs {
        let name = layout.name;
        fact(name, format!("sizeof({name}) << '/' << alignof({name})"));
        for (field, _) in &layout.fields {
            fact(&format!("{name}.{field}"), format!("offsetof({name}, {field})"));
        }
    }
    let folder = TempDir::new();
    let source = folder.path().join("probe.cpp");
    fs::write(&source, format!("{preamble}{SHAPES}int main() {{\n{body}}}\n")).unwrap();
    run_probe(
        Command::new("g++").args(["-std=c++17", "-w", "-I"]).arg(include).arg(source),
        folder.path(),
    )
}
