//! Facts from the bindgen output in `cubecl-hip-sys`, which has HIP's declarations release by
//! release. `cargo info cubecl-hip-sys@7.14.6085002` fetches it.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use rocarray_tests::{TempDir, found};

use super::{Facts, Selection, run_probe, shape};

pub fn folder() -> Option<PathBuf> {
    let home =
        env::var_os("CARGO_HOME").map(PathBuf::from).or(env::home_dir().map(|h| h.join(".cargo")));
    let registries = home.and_then(|home| fs::read_dir(home.join("registry/src")).ok());
    let folder = (registries.into_iter().flatten().flatten())
        .map(|registry| registry.path().join("cubecl-hip-sys-7.14.6085002/src/bindings"))
        .find(|folder| folder.exists());
    found("bindings", folder.is_some());
    folder
}

pub fn facts(wanted: &Selection, file: &Path) -> Facts {
    let text = fs::read_to_string(file).unwrap();
    let text: Vec<_> =
        text.lines().filter(|line| !line.trim_start().starts_with("#[doc")).collect();
    let text = text.join("\n");
    let mut body = String::new();
    let mut fact = |name: &str, value: String| {
        writeln!(body, "println!(\"{name} {{}}\", {value});").unwrap();
    };
    for function in &wanted.functions {
        let name = function.name;
        let declared =
            text.split_once(&format!("pub fn {name}(")).unwrap_or_else(|| panic!("no {name}")).1;
        let count = declared[..declared.find(';').unwrap()].matches(": ").count();
        let holes = vec!["_"; count].join(", ");
        fact(name, format!("result_of(|| {name} as unsafe extern \"C\" fn({holes}) -> _)"));
    }
    for (name, _) in &wanted.constants {
        // bindgen puts an enum's name before each of its constants.
        let declared =
            text.lines().filter_map(|line| line.strip_prefix("pub const ")?.split(':').next());
        let mut spellings =
            declared.filter(|own| own == name || own.ends_with(&format!("_{name}")));
        fact(name, spellings.next().unwrap_or_else(|| panic!("no {name}")).into());
    }
    for layout in &wanted.structs {
        let name = layout.name;
        fact(name, format!("format!(\"{{}}/{{}}\", size_of::<{name}>(), align_of::<{name}>())"));
        for (field, _) in &layout.fields {
            fact(&format!("{name}.{field}"), format!("std::mem::offset_of!({name}, {field})"));
        }
    }
    let folder = TempDir::new();
    let source = folder.path().join("probe.rs");
    let helper =
        "fn result_of<T>(_: impl Fn() -> T) -> &'static str { std::any::type_name::<T>() }";
    fs::write(&source, format!("{text}\n{helper}\nfn main() {{\n{body}}}\n")).unwrap();
    let mut rustc = Command::new("rustc");
    let mut facts =
        run_probe(rustc.args(["--edition=2021", "--cap-lints=allow"]).arg(source), folder.path());

    let layouts = facts.clone();
    let size =
        |name: &str| layouts.get(name.strip_prefix("probe::")?)?.split('/').next()?.parse().ok();
    for function in &wanted.functions {
        facts.entry(function.name.into()).and_modify(|name| *name = shape::of(name, &size));
    }
    facts
}
