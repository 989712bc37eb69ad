//! Environment variables that turn something on or off.

use parking_lot::Mutex;

use crate::base::text::warn;
use crate::toolchain::libraries::search::variable;

const ON: [&str; 8] = ["1", "true", "t", "yes", "y", "on", "enable", "enabled"];
const OFF: [&str; 8] = ["0", "false", "f", "no", "n", "off", "disable", "disabled"];

/// The position of the switch `name`, or `None` if it is unset. A value that is neither on nor off
/// counts as unset, and gets one warning.
pub(crate) fn switch(name: &'static str) -> Option<bool> {
    static WARNED: Mutex<Vec<&str>> = Mutex::new(Vec::new());
    let value = variable(name)?;
    let word = value.to_string_lossy().trim().to_ascii_lowercase();
    if ON.contains(&&*word) || OFF.contains(&&*word) {
        return Some(ON.contains(&&*word));
    }
    let mut warned = WARNED.lock();
    if !warned.contains(&name) {
        warned.push(name);
        warn(format_args!("{name} is {value:?}, which is ignored; use 1 or 0"));
    }
    None
}

/// Whether the switch `name`, which is off by default, is on.
pub(crate) fn is_set(name: &'static str) -> bool {
    switch(name).unwrap_or(false)
}
