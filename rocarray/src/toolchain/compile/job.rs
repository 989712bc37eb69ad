//! One run of a compiler: its inputs, its outputs, and the way from the first to the second.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::child::{self, Task};
use super::temporary::Workspace;
use super::{CompileError, CompileErrorKind, Target, llvm_faults, portable, rtc, support};
use crate::toolchain::binary::elf;
use crate::toolchain::wire::{Reader, Writer};
use crate::{Error, Result};

/// Variables by which the environment changes a compiler's output.
pub(super) const COMPILER_VARIABLES: [&str; 4] = [
    "HIPRTC_COMPILE_OPTIONS_APPEND",
    "HIPRTC_LINK_OPTIONS_APPEND",
    "AMD_COMGR_DRIVER_OPTIONS_APPEND",
    "CCC_OVERRIDE_OPTIONS",
];

/// Who wrote the source.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    /// This crate. The text is self-contained and compiles in this process.
    Generated,
    /// A user. It may crash the compiler, so it compiles in a child process.
    User,
}

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Job {
    pub target: Target,
    pub origin: Origin,
    /// The file name that messages use.
    pub name: String,
    pub text: String,
    /// The name and text of each header.
    pub headers: Vec<(String, String)>,
    /// The name and value of each macro.
    pub defines: Vec<(String, String)>,
    pub options: Vec<String>,
    /// C++ expressions whose symbols are wanted, which also instantiates templates.
    pub expressions: Vec<String>,
    pub line_tables: bool,
    /// Whether the first option is the folder that the text was read from.
    pub is_from_file: bool,
    /// Whether the code must name its headers where they are now, as a debugger needs. Otherwise the
    /// cache may give code that was compiled from copies of them.
    #[cfg_attr(not(feature = "source"), allow(dead_code))]
    pub is_keyed_on_paths: bool,
}

/// What a compiler gave back. The code is empty if it failed.
#[derive(Default)]
pub(crate) struct Output {
    pub code: Vec<u8>,
    pub log: String,
    /// The symbol of each of the job's expressions.
    pub symbols: Vec<String>,
}

/// One of the compilations for AMD that are under way, with the number that began before it.
struct AmdTurn(usize);

static AMD_TURNS: AtomicUsize = AtomicUsize::new(0);

impl AmdTurn {
    fn take() -> Self {
        Self(AMD_TURNS.fetch_add(1, Relaxed))
    }

    /// hipRTC compiles one program at a time in a process. A child process must load the compiler
    /// first, which pays only while half of the cores are free.
    fn is_better_apart(&self) -> bool {
        self.0 > 0 && self.0 < std::thread::available_parallelism().map_or(1, usize::from) / 2
    }
}

impl Drop for AmdTurn {
    fn drop(&mut self) {
        AMD_TURNS.fetch_sub(1, Relaxed);
    }
}

impl Job {
    /// The function that a generated kernel was made from.
    pub(super) fn function(&self) -> Option<&str> {
        self.name.strip_suffix("_kernel.hip").filter(|_| self.origin == Origin::Generated)
    }

    /// What users know it as: a generated kernel's function, or else the file.
    pub(super) fn kernel_name(&self) -> &str {
        self.function().unwrap_or(&self.name)
    }

    pub(super) fn compile(&self, apart: bool) -> Result<Output> {
        let _span =
            tracing::info_span!("compile", name = self.name, target = %self.target).entered();
        let vouched_for = support::check(self)?;
        let workspace = self.target.is_amd().then(Workspace::new).transpose()?;
        let workspace = workspace.as_ref();
        let is_safe_here = vouched_for && workspace.is_none_or(Workspace::is_ample);
        let turn = self.target.is_amd().then(AmdTurn::take);
        let apart = apart || turn.as_ref().is_some_and(AmdTurn::is_better_apart);
        let output = match self.origin {
            Origin::Generated if is_safe_here && !apart => rtc::compile(self),
            Origin::Generated => self.compile_in_child(workspace),
            Origin::User => portable::with_toolkit(self).compile_in_child(workspace),
        };
        drop(turn);
        let output = output.and_then(|output| match output.code.is_empty() {
            true => Err(CompileError::from_log(self, output.log).into()),
            false => Ok(output),
        });
        let output = output.map_err(|error| match (&error, workspace) {
            (Error::Compile(failure), Some(workspace))
                if *failure.kind() == CompileErrorKind::Internal =>
            {
                workspace.blame(failure.log()).unwrap_or(error)
            }
            _ => error,
        })?;
        self.check_wave_size(&output.code)?;
        match llvm_faults::safer_job(self, &output) {
            Some(safer) => safer.compile(apart),
            None => Ok(output),
        }
    }

    /// Refuses code that holds the prelude and has another wave size than the prelude was told. An
    /// option can cause that, and current compilers have no macro by which the source could tell.
    fn check_wave_size(&self, code: &[u8]) -> Result<()> {
        let has_prelude = self.origin == Origin::Generated
            || self.headers.iter().any(|(name, _)| name == portable::FAULT_HEADER_NAME);
        if !(has_prelude && self.target.is_amd()) {
            return Ok(());
        }
        let summary = elf::summarize(code).map_err(|bad| bad.in_code_object())?;
        match summary.kernels.iter().find(|kernel| kernel.wave_size != self.target.wave_size()) {
            Some(kernel) => Err(CompileError::wrong_wave_size(self, kernel.wave_size).into()),
            None => Ok(()),
        }
    }

    /// Where no child can start, this compiles here, unless the temporary folder is nearly full.
    fn compile_in_child(&self, workspace: Option<&Workspace>) -> Result<Output> {
        let variable = workspace.and_then(Workspace::variable);
        let Some(answer) = child::try_run(Task::Compile, &self.encode().0, variable) else {
            let full = workspace.and_then(|workspace| workspace.blame(""));
            return full.map_or_else(|| rtc::compile(self), Err);
        };
        let answer =
            answer.map_err(|crash| CompileError::crashed(self, &crash.status, crash.printed))?;
        Ok(Output::decode(&answer).unwrap_or_default())
    }

    /// The child's side of [`compile_in_child`](Self::compile_in_child).
    pub(super) fn serve(request: &[u8]) -> Option<Vec<u8>> {
        let failed = |error: Error| Output { log: error.to_string(), ..Output::default() };
        Some(rtc::compile(&Self::decode(request)?).unwrap_or_else(failed).encode())
    }

    fn encode(&self) -> Writer {
        let mut out = Writer::default();
        self.write_inputs(out.bytes(self.target.to_string()));
        out
    }

    /// Everything but the target.
    pub(super) fn write_inputs(&self, out: &mut Writer) {
        out.bytes(&self.name).bytes(&self.text);
        out.number((self.origin == Origin::User).into()).number(self.line_tables.into());
        for pairs in [&self.headers, &self.defines] {
            out.texts(pairs.iter().map(|(name, _)| name)).texts(pairs.iter().map(|(_, text)| text));
        }
        out.texts(self.options.iter()).texts(self.expressions.iter());
    }

    fn decode(bytes: &[u8]) -> Option<Self> {
        let mut input = Reader(bytes);
        Some(Self {
            target: Target::new(&input.text()?).ok()?,
            name: input.text()?,
            text: input.text()?,
            origin: if input.number()? == 1 { Origin::User } else { Origin::Generated },
            line_tables: input.number()? == 1,
            headers: input.texts()?.into_iter().zip(input.texts()?).collect(),
            defines: input.texts()?.into_iter().zip(input.texts()?).collect(),
            options: input.texts()?,
            expressions: input.texts()?,
            is_from_file: false,
            is_keyed_on_paths: false,
        })
    }
}

impl Output {
    pub fn encode(&self) -> Vec<u8> {
        let mut out = Writer::default();
        out.bytes(&self.code).bytes(&self.log).texts(self.symbols.iter());
        out.0
    }

    pub fn decode(bytes: &[u8]) -> Option<Self> {
        let mut input = Reader(bytes);
        Some(Self { code: input.bytes()?.to_vec(), log: input.text()?, symbols: input.texts()? })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::mutation::each_mutation;

    #[test]
    fn a_damaged_message_never_decodes_to_more_than_it_holds() {
        let job = Job {
            target: Target::new("gfx90a:xnack-").unwrap(),
            origin: Origin::User,
            name: "a.hip".into(),
            text: "int a;".into(),
            headers: vec![("b.h".into(), "int b;".into())],
            defines: vec![("C".into(), "1".into())],
            options: vec!["-O2".into()],
            expressions: vec!["d<1>".into()],
            line_tables: true,
            is_from_file: false,
            is_keyed_on_paths: false,
        };
        assert!(Job::decode(&job.encode().0) == Some(job.clone()));
        each_mutation(&job.encode().0, |bytes| {
            assert!(Job::decode(bytes).is_none_or(|job| job.encode().0.len() <= bytes.len()));
        });
        let output = Output { code: vec![1; 20], log: "log".into(), symbols: vec!["e".into()] };
        each_mutation(&output.encode(), |bytes| {
            assert!(Output::decode(bytes).is_none_or(|output| bytes.starts_with(&output.encode())));
        });
    }
}
