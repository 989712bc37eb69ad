//! HIP C++ and everything that its compilation depends on.

use std::fmt::Display;
use std::fs;
use std::path::Path;
use std::sync::Arc;

use super::faults;
use crate::base::target::Vendor;
use crate::runtime::{profile, wants_line_tables};
use crate::toolchain::compile::text::{clean, decode};
use crate::toolchain::compile::{FAULT_HEADER_NAME, Job, Origin};
use crate::{CodeObject, Error, Result, Target};

/// HIP C++ with its macros, headers and options. It compiles for AMD and for NVIDIA.
///
/// ```
/// use rocarray::{Target, source::Program};
///
/// let text = "template <class T> __global__ void fill(T* x) { x[threadIdx.x] = VALUE; }";
/// let program = Program::new("fill.hip", text).define("VALUE", 7).instantiate("fill<float>");
/// match program.compile(&Target::new("gfx90a")?) {
///     Ok(code) => assert_eq!(code.kernel("fill<float>")?.arguments.len(), 1),
///     Err(rocarray::Error::Environment(no_rocm)) => println!("{no_rocm}"),
///     Err(other) => return Err(other),
/// }
/// # Ok::<(), rocarray::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Program {
    name: String,
    text: Arc<str>,
    is_from_file: bool,
    headers: Vec<(String, Arc<str>)>,
    defines: Vec<(String, String)>,
    options: Vec<(Option<Vendor>, String)>,
    expressions: Vec<String>,
}

impl Program {
    /// A program of one file. Errors, faults and disassembly call the file `name`.
    pub fn new(name: impl Into<String>, text: impl AsRef<str>) -> Self {
        let (headers, defines, options, expressions) = Default::default();
        Self {
            name: name.into(),
            text: clean(text.as_ref()).into(),
            is_from_file: false,
            headers,
            defines,
            options,
            expressions,
        }
    }

    /// Reads a program from a file. It may include the files beside it.
    ///
    /// # Errors
    /// If the file cannot be read.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let bytes = fs::read(path).map_err(|error| Error::file(path, error))?;
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let program = Self::new(name.replace(unfit_for_name, "_"), decode(&bytes));
        let whole = std::path::absolute(path).map_err(|error| Error::file(path, error))?;
        Ok(Self { is_from_file: true, ..program }.include_dir(whole.parent().unwrap_or(&whole)))
    }

    /// Defines a macro, in place of any earlier one of its name.
    pub fn define(mut self, name: impl Into<String>, value: impl Display) -> Self {
        set(&mut self.defines, name.into(), value.to_string());
        self
    }

    /// Defines several macros, such as the parameters of a [`Config`](crate::tune::Config).
    pub fn defines(
        self,
        macros: impl IntoIterator<Item = (impl Into<String>, impl Display)>,
    ) -> Self {
        macros.into_iter().fold(self, |program, (name, value)| program.define(name, value))
    }

    /// Supplies the text of `#include "name"`.
    pub fn header(mut self, name: impl Into<String>, text: impl AsRef<str>) -> Self {
        set(&mut self.headers, name.into(), clean(text.as_ref()).into());
        self
    }

    /// Searches a folder for headers. Each compilation sees the files as they then are.
    pub fn include_dir(self, folder: impl AsRef<Path>) -> Self {
        self.option(format!("-I{}", folder.as_ref().display()))
    }

    /// Passes one option to the compiler, whichever it is.
    pub fn option(mut self, option: impl Into<String>) -> Self {
        self.options.push((None, option.into()));
        self
    }

    /// Passes one option to one vendor's compiler only.
    pub fn option_for(mut self, vendor: Vendor, option: impl Into<String>) -> Self {
        self.options.push((Some(vendor), option.into()));
        self
    }

    /// Instantiates a template, such as `reduce<float, 256>`, and makes it known by that spelling.
    pub fn instantiate(mut self, expression: impl Into<String>) -> Self {
        let expression = expression.into();
        if !self.expressions.iter().any(|known| crate::inspect::same_spelling(known, &expression)) {
            self.expressions.push(expression);
        }
        self
    }

    /// Compiles in a child process, or takes the code from the disk cache. It needs no GPU.
    ///
    /// # Errors
    /// [`Error::Compile`] with the compiler's log, [`Error::Environment`] if there is no compiler,
    /// [`Error::File`] if AMD's finds the temporary folder missing or full, and [`Error::Invalid`]
    /// for a name or a macro that is malformed.
    #[track_caller]
    pub fn compile(&self, target: &Target) -> Result<Arc<CodeObject>> {
        let _call = profile::call();
        let _compiling = profile::compiling();
        self.job(target)?.run().map(Arc::new)
    }

    pub(crate) fn job(&self, target: &Target) -> Result<Job> {
        self.check()?;
        let vendor = if target.is_amd() { Vendor::Amd } else { Vendor::Nvidia };
        let options =
            self.options.iter().filter(|(only, _)| only.is_none_or(|only| only == vendor));
        let headers = self.headers.iter().map(|(name, text)| (name.clone(), text.to_string()));
        let faults =
            self.may_report_faults().then(|| (FAULT_HEADER_NAME.into(), faults::header(target)));
        Ok(Job {
            target: target.clone(),
            origin: Origin::User,
            name: self.name.clone(),
            text: self.text.to_string(),
            headers: headers.chain(faults).collect(),
            defines: self.defines.clone(),
            options: options.map(|(_, option)| option.clone()).collect(),
            expressions: self.expressions.clone(),
            line_tables: true,
            is_from_file: self.is_from_file,
            is_keyed_on_paths: wants_line_tables(),
        })
    }

    /// Whether the program, or a file that it may include from disk, may include `rocarray.h`.
    fn may_report_faults(&self) -> bool {
        let mut texts = self.headers.iter().map(|(_, text)| text).chain([&self.text]);
        texts.any(|text| text.contains(FAULT_HEADER_NAME))
            || self.options.iter().any(|(_, option)| option.starts_with("-I"))
    }

    /// Keeps each piece of text in its place: the compilers make files of the names, and paste the
    /// macros and expressions into source.
    fn check(&self) -> Result<()> {
        let refuse = |reason: String| Err(Error::invalid(reason));
        for name in self.headers.iter().map(|(name, _)| name).chain([&self.name]) {
            let plain =
                |part: &str| !matches!(part, "" | "." | "..") && !part.contains(unfit_for_name);
            if !name.split('/').all(plain) || name.len() > 200 {
                return refuse(format!(
                    "{name:?} cannot name a source file; use a short relative path without `..`"
                ));
            }
        }
        if self.headers.iter().any(|(name, _)| name == FAULT_HEADER_NAME) {
            return refuse(format!(
                "{FAULT_HEADER_NAME} is supplied; give the header another name"
            ));
        }
        let one_line = |text: &str| {
            !text.contains(['\n', '\r']) && !text.contains("/*") && !text.trim_end().ends_with('\\')
        };
        for (name, value) in &self.defines {
            let mut letters = name.chars().map(|c| if c == '_' { 'a' } else { c });
            let starts_well = letters.next().is_some_and(|c| c.is_ascii_alphabetic());
            if !(starts_well && letters.all(|c| c.is_ascii_alphanumeric())) {
                return refuse(format!("{name:?} cannot name a macro; use a C identifier"));
            }
            if !one_line(value) {
                return refuse(format!(
                    "the value of {name} must be one line without comments: {value:?}"
                ));
            }
        }
        if let Some(bad) = self
            .expressions
            .iter()
            .find(|e| !one_line(e) || e.contains([';', '{']) || e.trim().is_empty())
        {
            return refuse(format!("{bad:?} is not the name of a kernel or a variable"));
        }
        let texts = self.headers.iter().map(|(name, text)| (name, text));
        match texts.chain([(&self.name, &self.text)]).find(|(_, text)| text.contains('\0')) {
            Some((name, _)) => refuse(format!("{name} holds a NUL byte, so it is not source text")),
            None => Ok(()),
        }
    }
}

fn set<T>(pairs: &mut Vec<(String, T)>, name: String, value: T) {
    pairs.retain(|(known, _)| *known != name);
    pairs.push((name, value));
}

fn unfit_for_name(c: char) -> bool {
    c.is_control() || "\\\":".contains(c)
}
