//! Works out from rustc's JSON diagnostics which modules of a crate are at fault.

use std::collections::BTreeMap;
use std::path::Path;

use jzon::JsonValue;

pub struct Diagnostics(Vec<JsonValue>);

impl Diagnostics {
    pub fn parse(stderr: &str) -> Self {
        Self(stderr.lines().filter_map(|line| jzon::parse(line).ok()).collect())
    }

    fn errors(&self) -> impl Iterator<Item = &JsonValue> {
        self.0.iter().filter(|diagnostic| diagnostic["level"] == "error")
    }

    pub fn first_error(&self) -> Option<String> {
        self.errors().next().map(headline)
    }

    /// The first error in each of `modules` that has one, or the panic of a macro if there is one.
    /// An error is in a module if its primary span, or a macro call that led there, is in its file.
    pub fn blamed(&self, modules: &[String]) -> BTreeMap<String, String> {
        let mut blamed = BTreeMap::new();
        for error in self.errors() {
            let primary = error["spans"].members().filter(|span| span["is_primary"] == true);
            let mut backtrace = primary.flat_map(|span| {
                std::iter::successors(Some(span), |span| {
                    Some(&span["expansion"]["span"]).filter(|call| !call.is_null())
                })
            });
            let found = backtrace.find_map(|span| {
                let stem = Path::new(span["file_name"].as_str()?).file_stem()?;
                Some((modules.iter().find(|module| stem == module.as_str())?, &span["line_start"]))
            });
            if let Some((module, line)) = found {
                let message = format!("line {line}: {}", headline(error));
                if is_macro_panic(&message) || !blamed.contains_key(module) {
                    blamed.insert(module.clone(), message);
                }
            }
        }
        blamed
    }

    /// Whether anything points into the module. After monomorphisation, only a note may lead to the
    /// program at fault. But notes also point at bystanders, such as other impls of a trait.
    pub fn mentions(&self, module: &str) -> bool {
        let (file, path) = (format!("{module}.rs"), format!("{module}::"));
        let mut texts = self.0.iter().filter_map(|diagnostic| diagnostic["rendered"].as_str());
        texts.any(|text| text.contains(&file) || text.contains(&path))
    }
}

pub fn is_macro_panic(message: &str) -> bool {
    let panics = ["custom attribute panicked", "proc-macro derive panicked", "proc macro panicked"];
    panics.iter().any(|panic| message.contains(panic))
}

fn headline(error: &JsonValue) -> String {
    let code = error["code"]["code"].as_str().map(|code| format!("{code} ")).unwrap_or_default();
    code + error["message"].as_str().unwrap_or_default()
}
