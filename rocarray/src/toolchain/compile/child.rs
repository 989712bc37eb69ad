//! Runs a vendor's compiler or disassembler in a child process, so that its crash is an error and
//! not the caller's end.
//!
//! The child is this same executable, started again with a variable set. A hook that runs before
//! `main` sees the variable, serves one job and exits, so nothing has to be installed. The answer
//! comes back over the socket that is the child's standard input, which leaves its other streams
//! to whatever the compiler prints as it dies.

/// What a child is asked to do.
#[derive(Clone, Copy)]
pub(crate) enum Task {
    Compile,
    Disassemble,
}

/// How a child died.
pub(crate) struct Crash {
    pub status: String,
    /// Its standard error.
    pub printed: String,
}

impl Task {
    fn serve(self, request: &[u8]) -> Option<Vec<u8>> {
        match self {
            Self::Compile => super::Job::serve(request),
            Self::Disassemble => crate::toolchain::binary::amd_isa::serve(request),
        }
    }
}

/// A child's answer to `request`, or this process's where no child can be started.
pub(crate) fn run(task: Task, request: &[u8]) -> Result<Vec<u8>, Crash> {
    try_run(task, request, None).unwrap_or_else(|| Ok(task.serve(request).unwrap_or_default()))
}

/// The answer of a child that has `variable` set; `None` if no child can be started.
#[cfg_attr(not(target_os = "linux"), allow(unused_variables))]
pub(super) fn try_run(
    task: Task,
    request: &[u8],
    variable: Option<(&str, &std::path::Path)>,
) -> Option<Result<Vec<u8>, Crash>> {
    #[cfg(target_os = "linux")]
    match linux::run(task, request, variable) {
        Ok(outcome) => return Some(outcome),
        Err(error) => tracing::warn!(%error, "no child process; using this one"),
    }
    None
}

#[cfg(target_os = "linux")]
mod linux {
    use std::ffi::{CStr, OsStr, c_void};
    use std::io::{self, Read, Write};
    use std::net::Shutdown;
    use std::os::fd::{AsFd, OwnedFd};
    use std::os::unix::{ffi::OsStrExt, net::UnixStream};
    use std::process::{Command, Stdio};
    use std::sync::atomic::{AtomicBool, Ordering};
    use std::time::Duration;
    use std::{env, thread};

    use super::{Crash, Task};
    use crate::toolchain::wire::{Reader, Writer};

    /// Holds this crate's version, since a program may link two versions, each with its own hook.
    const ROLE: &str = "ROCARRAY_COMPILE_CHILD";
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    /// By the number that a request starts with.
    const TASKS: [Task; 2] = [Task::Compile, Task::Disassemble];
    const GREETING: &[u8; 8] = b"rocarray";
    const GREETING_TIMEOUT: Duration = Duration::from_secs(60);

    /// Whether the hook ran here. If it did not, a child would run the user's `main`.
    static HOOKED: AtomicBool = AtomicBool::new(false);

    #[used]
    #[unsafe(link_section = ".init_array")]
    static HOOK: extern "C" fn() = hook;

    extern "C" fn hook() {
        // SAFETY: this only reads the auxiliary vector.
        if unsafe { libc::getauxval(libc::AT_SECURE) } != 0 {
            // A set-user-ID program must not take orders from its environment.
            return;
        }
        HOOKED.store(true, Ordering::Relaxed);
        if env::var_os(ROLE).is_some_and(|version| version == VERSION) {
            let status = serve().is_err().into();
            // SAFETY: this ends the process, with none of the user's exit handlers.
            unsafe { libc::_exit(status) }
        }
    }

    fn serve() -> io::Result<()> {
        let no_core = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
        // SAFETY: the pointer is valid for the call, and both calls affect only this process.
        unsafe {
            libc::setrlimit(libc::RLIMIT_CORE, &no_core);
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
        }
        let mut socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
        socket.write_all(GREETING)?;
        let mut request = Vec::new();
        socket.read_to_end(&mut request)?;
        let serve = |(&task, request): (&u8, &[u8])| TASKS.get(usize::from(task))?.serve(request);
        let answer = request.split_first().and_then(serve).ok_or(io::ErrorKind::InvalidData)?;
        // The length tells a whole answer from the start of one.
        socket.write_all(&Writer::default().bytes(answer).0)
    }

    /// The shared library that holds this crate; `None` if the executable does.
    fn own_library() -> Option<&'static OsStr> {
        // SAFETY: `dladdr` accepts any address and fills a struct that may start as zeros. Its name
        // lives as long as the code that is running.
        unsafe {
            let locate = |address: *const c_void| {
                let mut info: libc::Dl_info = std::mem::zeroed();
                (libc::dladdr(address, &mut info) != 0).then_some(info)
            };
            let own = locate(hook as *const c_void)?;
            let program = locate(libc::getauxval(libc::AT_ENTRY) as *const c_void)?;
            (own.dli_fbase != program.dli_fbase)
                .then(|| OsStr::from_bytes(CStr::from_ptr(own.dli_fname).to_bytes()))
        }
    }

    fn command() -> io::Result<Command> {
        if !HOOKED.load(Ordering::Relaxed) {
            return Err(io::Error::other("the start-up hook did not run"));
        }
        let mut command = Command::new("/proc/self/exe");
        command.env(ROLE, VERSION).envs(crate::toolchain::libraries::rocm::variable_for_child());
        if let Some(library) = own_library() {
            // The loader skips what it cannot preload, and would then run the host program.
            let path = std::fs::canonicalize(library)?;
            if path.as_os_str().as_bytes().iter().any(|byte| b" :$".contains(byte)) {
                return Err(io::Error::other("LD_PRELOAD cannot name this library's path"));
            }
            let mut preload = env::var_os("LD_PRELOAD").unwrap_or_default();
            preload.push(" ");
            preload.push(path);
            command.env("LD_PRELOAD", preload);
        }
        Ok(command)
    }

    /// The outer error means that no child took the job.
    pub(super) fn run(
        task: Task,
        request: &[u8],
        variable: Option<(&str, &std::path::Path)>,
    ) -> io::Result<Result<Vec<u8>, Crash>> {
        let (mut socket, theirs) = UnixStream::pair()?;
        let mut child = command()?
            .envs(variable)
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()?;
        let mut stderr = child.stderr.take();
        thread::scope(|scope| {
            let printed = scope.spawn(move || {
                let mut bytes = Vec::new();
                stderr.as_mut().map(|stderr| stderr.read_to_end(&mut bytes));
                String::from_utf8_lossy(&bytes).into_owned()
            });
            if let Err(error) = await_greeting(&mut socket) {
                let _ = child.kill();
                let _ = child.wait();
                return Err(error);
            }
            let answer = exchange(&mut socket, task, request).unwrap_or_default();
            // A host that ignores SIGCHLD cannot learn the status, but has the answer all the same.
            let status = child.wait().map_or_else(|error| error.to_string(), |s| s.to_string());
            let printed = printed.join().unwrap_or_default();
            Ok(Reader(&answer).bytes().map(<[u8]>::to_vec).ok_or(Crash { status, printed }))
        })
    }

    fn await_greeting(socket: &mut UnixStream) -> io::Result<()> {
        let mut greeting = [0; GREETING.len()];
        socket.set_read_timeout(Some(GREETING_TIMEOUT))?;
        socket.read_exact(&mut greeting)?;
        socket.set_read_timeout(None)
    }

    fn exchange(socket: &mut UnixStream, task: Task, request: &[u8]) -> io::Result<Vec<u8>> {
        socket.write_all(&[task as u8])?;
        socket.write_all(request)?;
        socket.shutdown(Shutdown::Write)?;
        let mut answer = Vec::new();
        socket.read_to_end(&mut answer)?;
        Ok(answer)
    }
}
