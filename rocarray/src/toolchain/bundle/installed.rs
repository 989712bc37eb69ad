//! The bundles that this process takes its kernels from.

use std::fmt::Display;
use std::panic::Location;
use std::sync::{LazyLock, Once};

use parking_lot::RwLock;

use super::{Bundle, Card, Entry, Section, recording};
use crate::base::diagnosis::{Cause, Diagnosis};
use crate::base::fault::is_users;
use crate::base::text::warn;
use crate::toolchain::libraries::search::variable;
use crate::toolchain::switch::is_set;
use crate::{Error, Result, Target};

static BUNDLES: RwLock<Vec<Bundle>> = RwLock::new(Vec::new());

/// Whether the files that `ROCARRAY_BUNDLE` lists could be installed.
static LISTED: LazyLock<Result<()>> = LazyLock::new(|| {
    let list = variable("ROCARRAY_BUNDLE").filter(|_| recording::folder().is_none());
    let paths = list.iter().flat_map(std::env::split_paths);
    for path in paths.filter(|path| !path.as_os_str().is_empty()) {
        add(Bundle::read(path).map_err(|error| match error {
            Error::File { name, reason } => {
                Error::File { name, reason: format!("{reason} (set by ROCARRAY_BUNDLE)") }
            }
            other => other,
        })?);
    }
    Ok(())
});

pub(super) fn add(bundle: Bundle) {
    // A new bundle takes nothing from the one that it replaces.
    if recording::folder().is_none() {
        BUNDLES.write().push(bundle);
    }
}

pub(crate) fn is_any() -> bool {
    LISTED.is_ok() && !BUNDLES.read().is_empty()
}

/// The first thing that `pick` finds among the sections whose code runs on `device`.
fn search<T>(device: &Target, pick: impl Fn(&Section) -> Option<T>) -> Result<Option<T>> {
    LISTED.clone()?;
    let fits = |Section { target, .. }: &&Section| {
        target.architecture() == device.architecture() && target.fit(device).is_some()
    };
    Ok(BUNDLES.read().iter().flat_map(|bundle| &bundle.sections).filter(fits).find_map(pick))
}

/// Whether a GPU is worth using even without a compiler. A bundle that cannot be read counts, so that
/// the first kernel reports it.
pub(crate) fn may_serve(device: &Target) -> bool {
    !matches!(search(device, |_| Some(())), Ok(None))
}

/// The card that the kernels for this GPU were planned for.
pub(crate) fn card(device: &Target) -> Option<Card> {
    search(device, |section| section.card.clone()).ok().flatten()
}

pub(crate) fn kernel(device: &Target, key: u128) -> Result<Option<Entry>> {
    search(device, |section| section.kernels.get(&key).cloned())
}

/// What the installed bundles are, such as `for gfx942`, if there are some and none suits `device`.
fn unsuitable(device: &Target) -> Option<String> {
    if !is_any() || may_serve(device) {
        return None;
    }
    let bundles = BUNDLES.read();
    let sections = bundles.iter().flat_map(|bundle| &bundle.sections);
    let names: Vec<_> = sections.map(|section| section.target.to_string()).collect();
    Some(if names.is_empty() { "empty".into() } else { format!("for {}", names.join(", ")) })
}

/// Fails as a missing compiler does, if the user wants no kernels but those of bundles.
pub(crate) fn allow_compiling() -> Result<()> {
    if !is_set("ROCARRAY_BUNDLE_ONLY") || recording::folder().is_some() {
        return Ok(());
    }
    let remedy = "unset that variable";
    Err(Diagnosis::new(Cause::NoCompiler, "ROCARRAY_BUNDLE_ONLY is set", remedy).into())
}

/// Warns once if the bundles are all for other GPUs than this one.
pub(crate) fn note_foreign(device: &Target) {
    static WARNING: Once = Once::new();
    if let Some(what) = unsuitable(device) {
        WARNING.call_once(|| {
            warn(format_args!("the kernel bundle is not used on {device}: it is {what}"));
        });
    }
}

/// Warns once that `what` runs on a general kernel, in the place of a faster one.
pub(crate) fn note_stand_in(what: impl Display) {
    static WARNING: Once = Once::new();
    WARNING.call_once(|| {
        warn(format_args!(
            "{what}, and perhaps other work, runs on slower, general kernels, since the bundle lacks \
             its own and nothing can be compiled; make the bundle with this run's sizes and blocks"
        ));
    });
}

/// Adds to the error of a missing compiler which kernel needed one.
pub(crate) fn explain(error: Error, name: &str, device: &Target) -> Error {
    let Error::Environment(diagnosis) = &error else { return error };
    if !is_any() {
        let problem = format!(
            "kernel `{name}` cannot be compiled, and no bundle is installed: {}",
            diagnosis.problem
        );
        return Diagnosis { problem, ..(**diagnosis).clone() }.into();
    }
    let Diagnosis { problem, remedy, .. } = &**diagnosis;
    let setting =
        ["ROCARRAY_CHECK_NAN", "ROCARRAY_LINE_TABLES"].into_iter().find(|name| is_set(name));
    let (missing, run) = match (unsuitable(device), setting) {
        (Some(what), _) => (format!(", which is {what}"), "this target".into()),
        (None, Some(name)) => {
            (String::new(), format!("{name} set, since that changes the kernels"))
        }
        (None, None) => (String::new(), "this program and these sizes".into()),
    };
    Diagnosis::new(
        Cause::NotInBundle,
        format!(
            "kernel `{name}` for {device} is not in the bundle{missing}, and cannot be compiled: {problem}"
        ),
        format!("{remedy}. Or make the bundle again with {run}"),
    )
    .into()
}

/// Adds the line that needed the kernel, if the error [is a miss](is_miss) that has no user's line yet.
#[cold]
pub(crate) fn blame(error: Error, location: &Location<'_>) -> Error {
    match error {
        Error::Environment(mut diagnosis)
            if diagnosis.cause == Cause::NotInBundle
                && diagnosis.problem.starts_with("kernel `")
                && is_users(location.file()) =>
        {
            diagnosis.problem = format!("{location}: {}", diagnosis.problem);
            Error::Environment(diagnosis)
        }
        other => other,
    }
}

/// Whether the error says that neither a bundle nor a compiler can supply a kernel.
pub(crate) fn is_miss(error: &Error) -> bool {
    matches!(error, Error::Environment(diagnosis) if diagnosis.cause == Cause::NotInBundle)
}
